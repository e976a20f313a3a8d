# `unrolled` takes far longer to compile than the others, and `hot` far longer to run.
steps = [:(x = x > $(i * 0.5) ? sin(x) + $i : x * 1.01 + $(i / 7)) for i in 1:600]
@eval function unrolled(x)
    $(steps...)
end

quick(x) = x + 1

function hot(n)
    total = 0.0
    for i in 1:n
        total += sqrt(i)
    end
    total
end

quick(1)
unrolled(1.0)
hot(200_000_000)
