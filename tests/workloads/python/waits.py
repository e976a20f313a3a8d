"""One thread sleeps, and two compete for the GIL."""

import threading
import time


def nap():
    time.sleep(0.4)  # sleeping line


def compute():
    while time.thread_time() < 0.2:
        sum(range(10000))


threads = [threading.Thread(target=target) for target in (nap, compute, compute)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
