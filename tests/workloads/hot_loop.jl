# Spends time in one generated function, and in a matrix product that another asks for.
using LinearAlgebra

@noinline function hot_loop(steps)
    x = 1.0
    for _ in 1:steps; x = 1 / (x + 1); end # hot line
    return x
end

@noinline function multiply_often(a, rounds)
    total = 0.0
    for _ in 1:rounds
        total += (a * a)[1]
    end
    return total
end

BLAS.set_num_threads(1)
println("x ", hot_loop(200_000_000))
println("total ", multiply_often(ones(1000, 1000), 20))
