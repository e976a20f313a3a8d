"""Makes small objects under 900 Python frames. The argument is the number of rounds."""

import sys


def descend(depth: int) -> int:
    if depth:
        return descend(depth - 1)
    return sum(len(str(number)) for number in range(100000))


print(sum(descend(900) for _ in range(int(sys.argv[1]))))
