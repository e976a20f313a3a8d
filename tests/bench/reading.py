"""What the analyzer takes to read a profile, in elapsed time, since that is what a user waits."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tools
from measure import Command, Spread, Unavailable, need, run_in, scratch
from overhead import INPUTS, malloc_work, python_work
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


# {} stands for the busiest function that has no namesake.
COMMANDS = [
    "report --by line", "report --by thread", "report --metric live", "tree", "callers {}",
    "annotate {}", "memory", "faults", "timeline", "stat", "regions", "jit", "locks",
    "diagnose", "processes", "top --once", "info", "diff run", "pack",
    *(f"export --format {name} --output out" for name in (
        "folded", "pprof", "callgrind", "speedscope", "firefox", "chrome", "svg", "html")),
]


def run_shapes(setup: Setup) -> dict[str, Callable[[int], Command]]:
    """By what grows: the command that writes such a run, given 1 or 10."""
    def generated(samples: int, stacks: int, threads: int, dumps: int, depth: int) -> Command:
        return Command([setup.program("generate"), "run",
                        *map(str, (samples, stacks, threads, dumps, depth)), "all"])

    def recorded(words: Words, **settings: str) -> Command:
        command = tools.profinj(setup, OUT=".", RUN="run", **settings).wrap(Command(words))
        return Command(command.words, command.variables)

    patterns = setup.program("patterns")
    return {
        "1 million samples, with waits, faults, blocks, mappings and locks":
            lambda n: generated(100_000 * n, 1000, 10, 1, 10),
        "50,000 stacks and locks": lambda n: generated(20_000 * n, 5000 * n, 10, 1, 10),
        "10,000 threads": lambda n: generated(16_000 * n, 1000, 1000 * n, 1, 10),
        "Stacks of up to 40,000 frames": lambda n: generated(4000 * n, 100, 1, 1, 4000 * n),
        "3,000 processes": lambda n: recorded([patterns, "forks", str(300 * n), "1"]),
        "20,000 Python functions": lambda n: recorded(
            [need("/usr/bin/python3"), INPUTS / "functions.py", str(2000 * n)], HEAP="512K"),
        "A ring of 20 MB, with 50,000 live blocks": lambda n: recorded(
            [patterns, "service", str(200_000 * n), "5000"], KEEP=f"{2 * n}MB", HEAP="1K"),
    }


def cpu_of_commands(setup: Setup, writer: Command) -> dict[str, float]:
    """Leaves out the commands for which the run has no data."""
    times = {}
    with scratch() as directory:
        run_in(directory, writer)
        report = Command([setup.analyzer, *"report --by function --format json run".split()])
        rows = json.loads(run_in(directory, report).stdout)["rows"]
        names = Counter(row["function"] for row in rows)
        function = next(name for name, count in names.items() if count == 1 and name[0] != "[")
        for command in COMMANDS:
            words = [word.format(function) for word in command.split()]
            with suppress(Unavailable):
                times[command] = run_in(directory, Command([setup.analyzer, *words, "run"])).cpu
    return times


def commands(setup: Setup, targets: Targets) -> None:
    """every command on runs of every shape, against a tenth of each"""
    print_head("Every command on ten times as much", "Run", "Commands", "Slowest", "Its CPU time",
               "Grows most", "By")
    for name, writer in run_shapes(setup).items():
        small, large = cpu_of_commands(setup, writer(1)), cpu_of_commands(setup, writer(10))
        growth = {command: large[command] / small[command] for command in small}
        slowest, steepest = (max(figures, key=figures.__getitem__) for figures in (large, growth))
        print_row(name, len(large), f"`{slowest}`", f"{large[slowest]:.2f} s", f"`{steepest}`",
                  f"{growth[steepest]:.1f}×")
        # Sorting and cache misses add to ten. A quadratic step would give a hundred.
        targets.at_most(f"Any command on {name}, over a tenth of that", growth[steepest], 20)
