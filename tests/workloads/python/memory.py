"""Keeps small objects and a large block, and drops others. Prints the bytes of each."""

import os
import sys

COUNT = int(sys.argv[1])


def keep(slots):
    for i in range(COUNT):
        slots[i] = bytes(300)  # kept line


def drop():
    for size in [300] * COUNT:
        bytes(size)  # dropped line


def touch():
    return b"x" * (COUNT * 400)  # large line


slots = [None] * COUNT
keep(slots)
drop()
block = touch()
print("small", sys.getsizeof(slots[0]) * COUNT)
print("large", len(block), flush=True)
os._exit(0)
