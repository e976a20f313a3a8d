"""Spends CPU time in each shape of call, and prints how much, as lines of `name nanoseconds`."""

import asyncio
import ctypes
import threading
import time
import zlib

STEP = 0.12


def spin(name, seconds=STEP):
    start = time.thread_time_ns()
    while time.thread_time_ns() - start < seconds * 1e9:
        for i in range(20000): i * i  # noqa: E701 (spinning line)
    print(name, time.thread_time_ns() - start)


class Table:
    class Größe:
        @staticmethod
        def load():
            spin("Table.Größe.load")  # method line


def numbers():
    yield 1
    spin("numbers")  # generator line


def relay():
    yield from numbers()


async def fetch():
    await asyncio.sleep(0)
    spin("fetch")  # coroutine line


async def serve():
    await fetch()


def sort():
    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        spin("sort.<locals>.compare")  # callback line
        return 0

    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)  # qsort line


def compress():
    data = bytes(range(256)) * 20000
    while time.thread_time() < STEP:
        zlib.compress(data)  # compress line


def main():
    Table.Größe.load()
    sum(relay())
    asyncio.run(serve())
    sort()
    worker = threading.Thread(target=compress)
    worker.start()
    worker.join()


main()
