"""Measures how long the machine holds programs up, for the tests that judge elapsed time."""

import os
import threading
import time
from pathlib import Path

import pytest

BEAT_NS = 10_000_000
LONGEST_TURN_NS = 20_000_000
MAX_STALL_SHARE = 0.15


def assert_time_within(found, true, low, high, stalled_ns, what=""):
    """`found` must be from `low` to `high` times `true`, give or take the machine's stalls.

    Stalls widen the bounds by at most MAX_STALL_SHARE of `true`. A larger error that they could
    explain proves nothing either way, so it skips the test.
    """
    excess = max(low * true - found, found - high * true)
    if MAX_STALL_SHARE * true < excess <= stalled_ns:
        pytest.skip(f"the machine stalled for {stalled_ns / 1e6:.0f} ms, too long to judge times")
    assert excess <= stalled_ns, (what, found, true)


def stolen_ns():
    """For how long the host of a virtual machine has taken cores away."""
    steal = Path("/proc/stat").read_text().split(maxsplit=9)[8]
    return int(steal) * 10**9 // os.sysconf("SC_CLK_TCK")


def disk_wait_ns():
    """For how long some task has waited for a disk; 0 where the kernel does not tell."""
    try:
        some = Path("/proc/pressure/io").read_text().splitlines()[0]
    except OSError:
        return 0
    return int(some.partition("total=")[2]) * 1000


class Stalls:
    """After `with Stalls() as stalls:`, `stalls.ns` is the most that a program can have lost.

    It is near 0 on a quiet machine. Of the ordinary turns of other programs only the two longest
    count, one for each end of what is timed.
    """

    def __enter__(self):
        self.before = stolen_ns() + disk_wait_ns()
        self.delays = []
        self.is_over = threading.Event()
        self.watchers = [threading.Thread(target=self.watch, args=[core])
                         for core in os.sched_getaffinity(0)]
        for watcher in self.watchers:
            watcher.start()
        return self

    def __exit__(self, *exception):
        self.is_over.set()
        for watcher in self.watchers:
            watcher.join()
        turns = sorted(delay for delay in self.delays if delay <= LONGEST_TURN_NS)
        delayed = sum(self.delays) - sum(turns[:-2])
        self.ns = delayed + stolen_ns() + disk_wait_ns() - self.before

    def watch(self, core):
        """Notes how late each sleep on one core ends."""
        os.sched_setaffinity(0, [core])
        last, is_over = time.monotonic_ns(), False
        while not is_over:
            is_over = self.is_over.wait(BEAT_NS / 1e9)
            now = time.monotonic_ns()
            self.delays.append(max(now - last - BEAT_NS, 0))
            last = now
