"""What the analyzer takes to read a profile, in elapsed time, since that is what a user waits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tools
from measure import Command, Spread, Unavailable, need, run_in, scratch
from overhead import malloc_work, python_work
from results import Targets, print_head, print_row, quotient, readable_bytes
from tools import Setup, Tool

Words = Sequence[str | Path]


@dataclass(frozen=True)
class Reading:
    elapsed: float
    cpu: float
    peak_bytes: int

    def cells(self) -> list[str]:
        return [f"{self.elapsed:.3f} s", f"{self.cpu:.3f} s", readable_bytes(self.peak_bytes)]


def read(directory: Path, words: Words, rounds: int) -> Reading:
    """A child of this interpreter would start with its peak, so GNU time measures the memory."""
    command = Command([need("time"), "--format", "%M", "--output", "peak", *words])
    usages = [run_in(directory, command) for _ in range(rounds)]
    return Reading(Spread([usage.elapsed for usage in usages]).median,
                   Spread([usage.cpu for usage in usages]).median,
                   int((directory / "peak").read_text()) * 1024)


def record_and_read(setup: Setup, tool: Tool, work: Command, name: str,
                    words: Words) -> Reading | None:
    """Prints a row. A word that is the tool's glob stands for the file that it wrote."""
    if tool.is_peer and not setup.with_peers:
        return None
    with scratch() as directory:
        try:
            recording = tool.wrap(work)
            run_in(directory, recording)
            words = [next(directory.glob(str(word))) if word == recording.leaves else word
                     for word in words]
            reading = read(directory, words, 1 if tool.is_peer else min(setup.rounds, 3))
        except Unavailable as reason:
            print_row(name, reason, "", "")
            return None
    print_row(name, *reading.cells())
    return reading


def speedup(ours: Reading | None, peer: Reading | None) -> float | None:
    return quotient(peer.elapsed if peer else None, ours.elapsed if ours else None)


def print_reading_head(title: str, first: str = "Command") -> None:
    print_head(title, first, "Elapsed", "CPU time", "Peak memory")


def lines(setup: Setup, targets: Targets) -> None:
    """a per-line report on a Python with debug information, all sampled at 250 Hz"""
    work = python_work("python3-dbg", 16)
    print_reading_head("A per-line report of python3-dbg")
    ours = record_and_read(setup, tools.profinj(setup), work, "profinj report --by line",
                           [setup.analyzer, "report", "--by", "line"])
    perf = record_and_read(setup, tools.perf("perf", "--freq", "250"), work,
                           "perf report --sort srcline, with no stacks",
                           ["perf", "report", "--stdio", "--sort", "srcline"])
    pprof = record_and_read(setup, tools.GPERFTOOLS_CPU, work, "google-pprof --lines",
                            ["google-pprof", "--text", "--lines", work.words[0], "cpu.prof*"])
    targets.at_least("Per-line report, times faster than perf", speedup(ours, perf), 10)
    targets.at_least("Per-line report, times faster than google-pprof", speedup(ours, pprof), 3)


def allocations(setup: Setup, targets: Targets) -> None:
    """reports of 20 and 100 million exact allocations"""
    exact = tools.profinj_exact(setup)
    report: Words = [setup.analyzer, "report", "--metric", "alloc"]
    work = malloc_work(setup, 20_000_000)
    print_reading_head("A report of 20 million exact allocations")
    ours = record_and_read(setup, exact, work, "profinj report --metric alloc", report)
    sites = record_and_read(setup, exact, work, "profinj memory", [setup.analyzer, "memory"])
    peer = record_and_read(setup, tools.HEAPTRACK, work, "heaptrack_print",
                           ["heaptrack_print", "heap.*"])
    many = record_and_read(setup, exact, malloc_work(setup, 100_000_000),
                           "profinj memory, 100 million", [setup.analyzer, "memory"])
    for name, reading in [("report", ours), ("memory", sites)]:
        targets.at_least(f"`{name}` of 20 million allocations, times faster than heaptrack_print",
                         speedup(reading, peer), 5)
    targets.at_most("Memory to read 100 million allocations",
                    many.peak_bytes / 1e6 if many else None, 200, " MB")


def scaling(setup: Setup, targets: Targets) -> None:
    """reports of synthetic runs with ten times the samples, stacks, threads and dumps"""
    def read_synthetic(shape: dict[str, int]) -> Reading:
        with scratch() as directory:
            run_in(directory,
                   Command([setup.program("generate"), "run", *map(str, shape.values())]))
            reading = read(directory, [setup.analyzer, "report", "--by", "function", "run"],
                           min(setup.rounds, 3))
        print_row(", ".join(f"{count:,} {what}" for what, count in shape.items()),
                  *reading.cells())
        return reading

    print_reading_head("Ten times as much", "Run")
    usual = {"samples": 1_000_000, "stacks": 10_000, "threads": 10, "dumps": 1}
    largest = {
        "samples": {"samples": 10_000_000},
        "stacks": {"samples": 1_000_000, "stacks": 500_000},
        "threads": {"samples": 1_000_000, "threads": 10_000},
        "dumps": {"samples": 1_000_000, "threads": 2000, "dumps": 2000},
    }
    for what, grown in largest.items():
        tenth = {name: count // 10 for name, count in grown.items()}
        small, large = read_synthetic(usual | tenth), read_synthetic(usual | grown)
        targets.at_most(f"Time for ten times the {what}", large.elapsed / small.elapsed, 12)
        if what == "samples":
            targets.at_most("Memory for ten times the samples",
                            large.peak_bytes / small.peak_bytes, 1.5)
