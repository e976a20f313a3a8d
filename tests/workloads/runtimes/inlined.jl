# Two inlined callers of a matrix product, a loop, and two methods of one function.
using LinearAlgebra

cpu_seconds() = ccall(:clock, Clong, ()) / 1e6

@inline once(c, a) = mul!(c, a, a)
@inline thrice(c, a) = (mul!(c, a, a); mul!(c, a, a); mul!(c, a, a))

@noinline function multiply(c, a, rounds)
    for _ in 1:rounds
        once(c, a)
        thrice(c, a)
    end
end

@noinline function divide(x::Float64, steps) # float method
    for _ in 1:steps; x = 1 / sqrt(x + 1); end # hot line
    return x
end

@noinline divide(x::Int, steps) = x ÷ steps # integer method

BLAS.set_num_threads(1)
a = rand(ComplexF64, 200, 200)
multiply(similar(a), a, 0)
start = cpu_seconds()
while cpu_seconds() < start + 2
    multiply(similar(a), a, 5)
end
println("x ", divide(1.0, 30_000_000) + divide(1, 1))
