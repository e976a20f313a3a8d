"""Spends half a second of CPU time in one Python function."""

import os
import time


def hot_loop():
    return sum(i * i for i in range(100000))


while time.process_time() < 0.5:
    hot_loop()
print("pid", os.getpid())
