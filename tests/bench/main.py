"""Measures profinj beside its peers, and prints Markdown tables. Run it on an idle machine."""

import argparse
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import cliffs
import database
import footprint
import locks
import overhead
import reading
import services
from measure import CORES, Unavailable
from results import Targets
from tools import Setup

Benchmark = Callable[[Setup, Targets], None]

GROUPS: dict[str, list[Benchmark]] = {
    "recording": [overhead.sqlite, overhead.python, overhead.python_pools, overhead.python_deep,
                  overhead.compiler, overhead.xz, overhead.malloc, overhead.exact, overhead.faults],
    "cliffs": [cliffs.patterns, cliffs.scripts, database.postgres, cliffs.dump_growth],
    "footprint": [footprint.startup, footprint.memory, footprint.server, footprint.dump_size,
                  footprint.unwind, footprint.regions],
    "locks": [locks.lock_pair, locks.lock_server],
    "services": [services.keep, services.top],
    "reading": [reading.lines, reading.allocations, reading.scaling, reading.commands],
}
BENCHMARKS = {benchmark.__name__.replace("_", "-"): benchmark
              for group in GROUPS.values() for benchmark in group}


def describe_benchmarks() -> str:
    lines = []
    for group, members in GROUPS.items():
        lines.append(f"{group}:")
        lines += [f"  {name:13}{benchmark.__doc__}" for name, benchmark in BENCHMARKS.items()
                  if benchmark in members]
    return "\n".join(lines)


def selection(name: str) -> list[Benchmark]:
    if name not in GROUPS and name not in BENCHMARKS:
        raise argparse.ArgumentTypeError(f"'{name}' is none of {', '.join([*GROUPS, *BENCHMARKS])}")
    return GROUPS.get(name) or [BENCHMARKS[name]]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name.upper().removeprefix("PROFINJ_"), value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__,
                                     epilog=describe_benchmarks(),
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", type=selection, metavar="NAME",
                        help="a benchmark or a group of them (default: all)")
    parser.add_argument("--rounds", type=positive, default=6, metavar="N",
                        help="pairs behind each figure (default: 6)")
    parser.add_argument("--no-peers", action="store_true", help="measure profinj alone")
    parser.add_argument("--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
                        help="a setting for the library, such as MODE=cpu")
    parser.add_argument("--longer", type=positive, default=1, metavar="N",
                        help="gives python and xz N times the work, which dilutes fixed costs")
    parser.add_argument("--server-seconds", type=positive, default=30, metavar="N",
                        help="how long the server is kept busy (default: 30)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    return parser.parse_args()


def print_machine(setup: Setup) -> None:
    processor = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    version = subprocess.check_output([setup.analyzer, "--version"], text=True).strip()
    print(f"{version} on {len(CORES)} cores of {processor[0]}, Linux {platform.release()}, "
          f"{' '.join(platform.libc_ver())}.\n"
          "A ratio is the median over the bare run, with the lowest and highest in brackets.")


def main() -> int:
    arguments = parse_arguments()
    setup = Setup(arguments.build, arguments.rounds, not arguments.no_peers,
                  arguments.server_seconds, arguments.longer, dict(arguments.set))
    chosen = [benchmark for group in arguments.names or GROUPS.values() for benchmark in group]
    targets = Targets()
    status = 0
    print_machine(setup)
    for benchmark in dict.fromkeys(chosen):
        try:
            benchmark(setup, targets)
        except (Unavailable, FileNotFoundError) as reason:
            print(f"\nNot measured: {benchmark.__doc__}: {reason}")
            status = 1
    targets.print()
    return status


if __name__ == "__main__":
    sys.exit(main())
