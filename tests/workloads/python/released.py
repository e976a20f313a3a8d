"""Allocates without the GIL, in each kind of thread. The daemons go on into finalization."""

import ctypes
import threading

libc = ctypes.CDLL(None)  # its functions are called with the GIL released


def descend(depth, then):
    return descend(depth - 1, then) if depth else then()


def keep():
    for _ in range(100):
        libc.malloc(10000)  # kept line


def churn():
    while True:
        # Compiling this takes thousands of allocations.
        libc.regcomp(ctypes.create_string_buffer(1024), b"(a|b|c){1,200}", 1)


# Deep enough to fill more than one of CPython's chunks of frames.
descend(300, keep)
worker = threading.Thread(target=descend, args=(300, keep))
worker.start()
worker.join()
for _ in range(3):
    threading.Thread(target=descend, args=(300, churn), daemon=True).start()
