"""What recording costs a running program, as its time over that of the bare run."""

import random
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import tools
from measure import CORES, Command, Spread, Unavailable, Usage, need, run, run_pair, scratch
from results import Targets, print_head, print_row, quotient
from tools import Setup, Tool

INPUTS = Path(__file__).resolve().parent / "inputs"
MAX_ELAPSED_ROUNDS = 3


@dataclass(frozen=True)
class Overhead:
    """None where a tool was left out or could not run."""

    ratio: float | None = None
    written_bytes: float | None = None


def paired(work: Command, tool: Tool, rounds: int, pinned: bool) -> list[tuple[Usage, Usage]]:
    """Each core takes its share of the rounds, and the two take turns to start first."""
    lanes: list[int | None] = [*CORES[:rounds]] if pinned else [None]
    base, wrapped = tool.base(work), tool.wrap(work)

    def run_lane(lane: int) -> list[tuple[Usage, Usage]]:
        return [run_pair(base, wrapped, lanes[lane], swap=(lane + turn) % 2 == 1)
                for turn in range(len(range(lane, rounds, len(lanes))))]

    with ThreadPoolExecutor(len(lanes)) as pool:
        return [pair for pairs in pool.map(run_lane, range(len(lanes))) for pair in pairs]


def elapsed_ratio(work: Command, tool: Tool, rounds: int, bare: list[float]) -> Spread:
    """Alone and unpinned, which shows contention and sleeps, and the machine's noise too."""
    base = Spread(bare if tool.base is tools.bare else [run(tool.base(work)).elapsed]).median
    return Spread([run(tool.wrap(work)).elapsed / base for _ in range(rounds)])


def compare(setup: Setup, name: str, work: Command, among: Sequence[Tool],
            pinned: bool = True) -> list[Overhead]:
    """Prints a row for each tool, after the control's."""
    elapsed_rounds = min(setup.rounds, MAX_ELAPSED_ROUNDS)
    bare = [run(work).elapsed for _ in range(elapsed_rounds)]
    label = f"{name}, {Spread(bare).median:.2f} s"
    overheads = []
    for tool in [tools.CONTROL, *among]:
        overheads.append(Overhead())
        if tool.is_peer and not setup.with_peers:
            continue
        try:
            pairs = paired(work, tool, min(setup.rounds, tool.max_rounds), pinned)
            cpu = Spread([wrapped.cpu / base.cpu for base, wrapped in pairs])
            elapsed = elapsed_ratio(work, tool, 1 if tool.is_peer else elapsed_rounds, bare)
        except Unavailable as reason:
            print_row(label, tool.name, reason, "")
            continue
        overheads[-1] = Overhead(cpu.median, pairs[0][1].written_bytes)
        print_row(label, tool.name, cpu, elapsed)
    return overheads[1:]


def print_overhead_head(title: str) -> None:
    print_head(title, "Work", "Tool", "CPU time, paired", "Elapsed, alone")


def real_program(setup: Setup, targets: Targets, name: str, work: Command, limit: float,
                 heap_tracers: Sequence[Tool] = (tools.HEAPTRACK,)) -> None:
    print_overhead_head(f"Recording {name}")
    ours, gperftools, *_ = compare(setup, name, work, [
        tools.profinj(setup), tools.GPERFTOOLS_CPU, tools.PERF_DWARF, tools.JEMALLOC_SAMPLER,
        *heap_tracers])
    targets.at_most(f"Default mode on {name}", ours.ratio, limit)
    targets.at_most(f"Default mode on {name}, over gperftools",
                    quotient(ours.ratio, gperftools.ratio), 1)


def sqlite_work() -> Command:
    return Command([need("sqlite3"), ":memory:", f".read '{INPUTS / 'query.sql'}'"])


def python_work(interpreter: str, rounds: int, allocator: str = "malloc") -> Command:
    return Command([need(interpreter), INPUTS / "objects.py", str(rounds)],
                   {"PYTHONMALLOC": allocator, "PYTHONHASHSEED": "0"})


def sqlite(setup: Setup, targets: Targets) -> None:
    """sqlite3 on a heavy query"""
    real_program(setup, targets, "sqlite3", sqlite_work(), 1.015)


def python(setup: Setup, targets: Targets) -> None:
    """python3 with PYTHONMALLOC=malloc on an allocation-heavy script"""
    work = python_work("/usr/bin/python3", 12 * setup.longer)
    real_program(setup, targets, "python3", work, 1.025)


def python_pools(setup: Setup, targets: Targets) -> None:
    """the same with Python's own allocator, whose small objects are sampled too"""
    work = python_work("/usr/bin/python3", 12 * setup.longer, "pymalloc")
    real_program(setup, targets, "python3 with its pools", work, 1.04,
                 (tools.HEAPTRACK, tools.PY_SPY, tools.MEMRAY, tools.MEMRAY_POOLS))


def python_deep(setup: Setup, targets: Targets) -> None:
    """python3 allocating under 900 Python frames"""
    work = Command([need("/usr/bin/python3"), INPUTS / "recursion.py", str(100 * setup.longer)])
    print_overhead_head("Recording deep Python stacks")
    ours, *_ = compare(setup, "900 frames", work,
                       [tools.profinj(setup), tools.PY_SPY, tools.MEMRAY])
    targets.at_most("Default mode on deep Python stacks", ours.ratio, 1.10)


def compiler(setup: Setup, targets: Targets) -> None:
    """a C++ compile"""
    with scratch() as directory:
        source = directory / "templates.ii"
        subprocess.run([need("g++"), "-E", INPUTS / "templates.cc", "-o", source], check=True)
        proper = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
        work = Command([proper, "-fpreprocessed", "-quiet", "-O2", source, "-o", "templates.s"])
        # heaptrack 1.4 takes over 6 GB in its first seconds here, and may exhaust the machine.
        real_program(setup, targets, "a C++ compile", work, 1.015, heap_tracers=())


def xz(setup: Setup, targets: Targets) -> None:
    """xz -T2"""
    generator = random.Random(1)
    words = [generator.randbytes(generator.randint(1, 5)).hex() for _ in range(20000)]
    with scratch() as directory:
        text = directory / "words"
        text.write_text(" ".join(generator.choices(words, k=300000 * setup.longer)))
        work = Command([need("xz"), "-T2", "--block-size=512K", "--stdout", text])
        real_program(setup, targets, "xz -T2", work, 1.015)


def malloc_work(setup: Setup, pairs: int, threads: int = 1, sites: int = 1,
                sizes: int = 100) -> Command:
    return Command([setup.program("malloc_loop"), *map(str, (pairs, threads, sites, sizes))])


def malloc(setup: Setup, targets: Targets) -> None:
    """a loop of malloc and free, on one thread and on eight"""
    print_overhead_head("Recording a loop of malloc and free")
    for name, threads in [("One thread", 1), ("8 threads on all cores", 8)]:
        ours, _ = compare(setup, name, malloc_work(setup, 60_000_000, threads),
                          [tools.profinj(setup), tools.JEMALLOC_SAMPLER], pinned=threads == 1)
        targets.at_most(f"Loop of malloc and free: {name.lower()}", ours.ratio, 1.08)


def exact(setup: Setup, targets: Targets) -> None:
    """the same loop in exact mode, and with 100 sites of 500 sizes"""
    pairs = 10_000_000
    print_overhead_head("Recording every allocation")
    one, heaptrack = compare(setup, "One site", malloc_work(setup, pairs),
                             [tools.profinj_exact(setup), tools.HEAPTRACK])
    # heaptrack needs about a millisecond for each allocation here, so it would run for an hour.
    (many,) = compare(setup, "100 sites of 500 sizes", malloc_work(setup, pairs, 1, 100, 500),
                      [tools.profinj_exact(setup)])
    for name, ours in [("one site", one), ("100 sites of 500 sizes", many)]:
        targets.at_most(f"Exact mode, {name}: over heaptrack with one site",
                        quotient(ours.ratio, heaptrack.ratio), 0.1)
        targets.at_most(f"Exact mode, {name}: dump for each allocation",
                        quotient(ours.written_bytes, pairs), 12, " B")


def faults(setup: Setup, targets: Targets) -> None:
    """a loop of page faults"""
    print_overhead_head("Recording a loop of page faults")
    ours, _ = compare(setup, "400,000 faults", Command([setup.program("fault_loop"), "400000"]),
                      [tools.profinj(setup), tools.PERF_FAULTS])
    targets.at_most("Loop of page faults", ours.ratio, 1.10)
