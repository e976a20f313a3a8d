"""Builds workloads, runs them under the real library, and reads the real analyzer's output."""

import contextlib
import ctypes
import json
import math
import os
import resource
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build")).resolve()
LIBRARY = Path(os.environ.get("TEST_LIBRARY", BUILD / "preload" / "libprofinj.so")).resolve()
ANALYZER = Path(os.environ.get("TEST_ANALYZER", BUILD / "analyzer" / "profinj")).resolve()
TIMEOUT = 300
RATES = {"default": {}, "highest": {"HZ": 10000, "HEAP": "exact", "FAULTS": "exact"}}


def need(program):
    """The path of a program that the test cannot do without; skips if it is missing."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def need_library(name):
    """The path of a shared library that the loader knows; skips if it is missing.

    "libm.so" stands for any version of it.
    """
    known = run(["/sbin/ldconfig", "-p"]).stdout.splitlines()
    paths = [line.split(" => ")[1] for line in known
             if f"{line.split()[0]}.".startswith(f"{name}.")]
    return paths[0] if paths else pytest.skip(f"{name} is not installed")


def need_perf(breakpoint=False):
    """Skips where this user may not open a software event, or a breakpoint, on its own thread.

    It asks the kernel: a skip that trusted profinj's own word would hide a fault in profinj.
    """
    perf_event_open, size, user_only = 298, 72, 0b1100000
    # The type and config of the task clock; or a breakpoint's, with its kind, address and length.
    event, trigger = ((5, 0), (4, 1 << 20, 8)) if breakpoint else ((1, 1), (0, 0, 0))
    attributes = struct.pack("IIQ24xQ4xIQQ", event[0], size, event[1], user_only, *trigger)
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    descriptor = ctypes.CDLL(None).syscall(perf_event_open, attributes, *arguments)
    if descriptor < 0:
        pytest.skip("perf_event_open is refused")
    os.close(descriptor)


def environment(**extra):
    """This process's environment without any profiler settings, plus `extra`.

    COLUMNS goes too: newer versions of pytest load readline, which sets it for their workers.
    """
    kept = {name: value for name, value in os.environ.items()
            if not name.startswith("PROFINJ_") and name not in ("LD_PRELOAD", "COLUMNS")}
    return kept | {name: str(value) for name, value in extra.items()}


def run(command, *, status=0, env=None, timeout=TIMEOUT, **options):
    """Runs a command to its end, and checks its exit status unless `status` is None."""
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="surrogateescape", timeout=timeout,
                            env=environment(**(env or {})), **options)
    assert status is None or result.returncode == status, (
        f"{command} ended with {result.returncode}\n{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result


def limited(name, value):
    """Options of run() that set a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(name, (value, value))}


@contextlib.contextmanager
def on_cores(count, are_busy):
    """Keeps this process's children on so many cores, each with a busy process if `are_busy`."""
    allowed = os.sched_getaffinity(0)
    cores = sorted(allowed)[:count]
    rivals = []
    try:
        for core in cores if are_busy else []:
            os.sched_setaffinity(0, [core])
            rivals.append(subprocess.Popen(["sh", "-c", "while kill -0 $PPID; do i=0; "
                                            "while [ $i -lt 9999 ]; do i=$((i+1)); done; done"]))
        os.sched_setaffinity(0, cores)
        yield
    finally:
        os.sched_setaffinity(0, allowed)
        for rival in rivals:
            rival.kill()
            rival.wait()


def analyzer_peak_bytes(*arguments):
    """Always of the plain build: most of a sanitized one's memory is the sanitizer's.

    The kernel carries a peak across exec, so a direct child would report this process's own.
    """
    result = subprocess.run([need("time"), "--format", "%M", BUILD / "analyzer" / "profinj",
                             *arguments], env=environment(), stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, check=True)
    return int(result.stderr.split()[-1]) * 1024


def profinj(*arguments, **options):
    return run([ANALYZER, *arguments], **options)


def line_of(source, mark):
    """The number of the one line of a workload that holds `mark`."""
    lines = (WORKLOADS / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if mark in line]
    return number


def share_tolerance(share, samples):
    """4.5 standard errors of a share: a right result falls outside once in 150,000 runs."""
    return 4.5 * math.sqrt(share * (1 - share) / samples)


@dataclass
class Recording:
    """One finished run: where its dumps are, and what the program printed."""

    path: Path
    stdout: str
    stderr: str
    status: int
    stalled_ns: int = 0  # measured only by the fixture `record_watched`

    def dumps(self):
        return sorted(self.path.glob("*/*.profinj"))

    def text(self, *arguments):
        return profinj(*arguments, self.path).stdout

    def json(self, *arguments):
        return json.loads(self.text(*arguments, "--format", "json"))

    def report(self, metric="cpu", by="function", *arguments):
        return self.json("report", "--metric", metric, "--by", by, *arguments)

    def functions(self, metric="cpu", *arguments):
        """The rows of a report, by function name."""
        return {row["function"]: row for row in self.report(metric, "function", *arguments)["rows"]}

    def stacks(self, metric="cpu", *arguments):
        """Pairs of a list of frames, root first, and its weight."""
        folded = self.text("export", "--format", "folded", "--metric", metric, *arguments)
        pairs = (line.rsplit(" ", 1) for line in folded.splitlines())
        return [(stack.split(";"), int(weight)) for stack, weight in pairs]

    def truth(self):
        """The workload's own measurements, which it prints as lines of `name number`."""
        pairs = (line.split() for line in self.stdout.splitlines())
        return {name: float(value) for name, value in pairs}
