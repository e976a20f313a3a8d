"""Programs and patterns that cost the most to record."""

import subprocess

import tools
from measure import Command, Spread, need, run, scratch
from overhead import paired
from results import Targets, print_head, print_row
from tools import Setup

# The arguments of patterns.c, and the target.
PATTERNS = [
    ("growing_realloc 3000000 64", 1.25), ("growing_realloc 100000 4096", 1.25),
    ("large_loop 2000000 262144", 1.25), ("large_live 50000 140000", 1.15),
    ("live_mappings 20000 50000", 1.15), ("commits 16384 40000", 1.15),
    ("rising_peak 300 128", 1.15), ("sparse_table 1000 200", 1.15), ("reservations 500 8", 1.15),
    ("peak_among_mappings 20000 100", 1.15),
    ("file_mappings 40000 0", 1.15), ("growing_mremap 6000 65536", 1.15),
    ("deep_allocations 200 20000", 1.15), ("jumps 20000000 0", 1.15),
    ("empty_threads 10000 0", 1.4), ("many_threads 2000 100000", 1.2), ("forks 500 1", 1.6),
]
APPEND = "def append():\n s = ''\n for _ in range(5000000): s += 'ab'\nappend()"
OBJECTS = "const all = []; for (let i = 0; i < 3e6; i++) all.push({ i, name: 'n' + i });"
CONFIGURE = """AC_INIT([probe], [1])
AC_PROG_CC
AC_CHECK_HEADERS([fcntl.h poll.h])
AC_CHECK_FUNCS([mmap fork])
AC_OUTPUT
"""


def measure(setup: Setup, targets: Targets, name: str, work: Command, limit: float) -> None:
    pairs = paired(work, tools.profinj(setup), setup.rounds, pinned=True)
    ratio = Spread([wrapped.cpu / base.cpu for base, wrapped in pairs])
    print_row(name, f"{pairs[0][0].cpu:.2f} s", ratio)
    targets.at_most(name, ratio.median, limit)


def patterns(setup: Setup, targets: Targets) -> None:
    """loops of large blocks, mappings, threads and forks"""
    print_head("Costly patterns", "Work", "Bare", "CPU time, paired")
    for arguments, limit in PATTERNS:
        work = Command([setup.program("patterns"), *arguments.split()])
        measure(setup, targets, f"`{arguments}`", work, limit)


def scripts(setup: Setup, targets: Targets) -> None:
    """a Python string, a Node heap, a shell loop and a configure script"""
    print_head("Costly scripts", "Work", "Bare", "CPU time, paired")
    measure(setup, targets, 'Python\'s `s += "ab"`',
            Command([need("/usr/bin/python3"), "-c", APPEND]), 1.15)
    measure(setup, targets, "A shell loop of short commands",
            Command(["sh", "-c", "for i in $(seq 300); do /bin/true; done"]), 1.5)
    measure(setup, targets, "Node with a large heap", Command([need("node"), "-e", OBJECTS]), 1.04)
    with scratch() as directory:
        (directory / "configure.ac").write_text(CONFIGURE)
        subprocess.run([need("autoconf")], cwd=directory, check=True)
        measure(setup, targets, "A configure script", Command([directory / "configure"]), 1.15)


def dump_growth(setup: Setup, targets: Targets) -> None:
    """how fast the dump of an allocation-heavy service grows"""
    work = Command([setup.program("patterns"), "service", "2000000", "5000"])
    usage = run(tools.profinj(setup).wrap(work))
    targets.at_most("Dump of a busy service, for each CPU second",
                    usage.written_bytes / usage.cpu / 1000, 20, " KB")
