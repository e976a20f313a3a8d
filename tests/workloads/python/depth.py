"""Allocates at the bottom of a recursion, and at the end of a function with a long line table."""

import sys


def descend(depth):
    return descend(depth - 1) if depth > 1 else bytes(1 << 20)


def start():
    descend(int(sys.argv[1]))


start()
exec(compile("x = 1\n" + "x = x % 7 + 1\n" * 5000 + "bytes(2 << 20)", "/long.py", "exec"))
