"""What it costs to leave profinj on in a service, and to watch it."""

import os
import pty
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tools
from measure import Command, Running, Spread, Unavailable, cpu_ns, environment, scratch
from overhead import paired, python_work, sqlite_work
from results import Targets, print_head, print_row, readable_bytes
from tools import Setup, Tool

WATCHED_SECONDS = 10


def keep(setup: Setup, targets: Targets) -> None:
    """recording with PROFINJ_KEEP=2MB, over recording without it"""
    plain = tools.profinj(setup).wrap
    ring = Tool("ring", tools.profinj(setup, KEEP="2MB").wrap, base=plain)
    patterns = setup.program("patterns")
    print_head("PROFINJ_KEEP over plain recording", "Work", "Control", "CPU time, paired")
    for name, work in [("A busy service", Command([patterns, "service", "2000000", "5000"])),
                       ("sqlite3", sqlite_work()),
                       ("python3", python_work("/usr/bin/python3", 12 * setup.longer))]:
        control, ratio = (
            Spread([ours.cpu / base.cpu for base, ours in paired(work, tool, setup.rounds, True)])
            for tool in (Tool("control", plain, base=plain), ring))
        print_row(name, control, ratio)
        targets.at_most(f"PROFINJ_KEEP on {name}", ratio.median, 1.01)


@contextmanager
def serving(setup: Setup, directory: Path, blocks: int, size_kept: str) -> Iterator[None]:
    work = Command([setup.program("patterns"), "old_service", str(blocks), "5000"])
    service = Running(tools.profinj(setup, HEAP="512K", KEEP=size_kept).wrap(work), directory)
    try:
        while not (directory / "stdout").stat().st_size:
            if service.process.poll() is not None:
                raise Unavailable("the service ended")
            time.sleep(0.1)
        # Until the large blocks have left the window.
        time.sleep(6)
        yield
    finally:
        service.process.kill()
        service.process.wait()


def watch(setup: Setup, directory: Path) -> tuple[float, float, int]:
    """The CPU seconds to the first screen, the part of a core after that, and the refreshes."""
    terminal, line = pty.openpty()
    command = Command([setup.analyzer, "top"], {"TERM": "xterm"})
    with subprocess.Popen(command.words, cwd=directory, env=environment(command, directory),
                          stdin=line, stdout=line) as top:
        try:
            os.close(line)
            os.read(terminal, 1 << 16)
            first_ns, start, screens = cpu_ns(top.pid), time.monotonic(), set()
            while (elapsed := time.monotonic() - start) < WATCHED_SECONDS:
                if select.select([terminal], [], [], 0.1)[0] and os.read(terminal, 1 << 16):
                    screens.add(round(time.monotonic() - start))
            return first_ns / 1e9, (cpu_ns(top.pid) - first_ns) / 1e9 / elapsed, len(screens - {0})
        finally:
            top.kill()
            os.close(terminal)


def top(setup: Setup, targets: Targets) -> None:
    """`profinj top` on a busy service with a small ring, a large one, and a large plain dump"""
    print_head("Watching a busy service", "Dump", "First screen", "Of a core",
               f"Refreshes in {WATCHED_SECONDS} s")
    for kind, blocks, size_kept in [("Ring", 500_000, "2MB"), ("Ring", 25_000_000, "200MB"),
                                    ("Plain", 50_000_000, "none")]:
        with scratch() as directory, serving(setup, directory, blocks, size_kept):
            first, share, refreshes = watch(setup, directory)
            size = sum(path.stat().st_blocks for path in directory.glob("*/*/*.profinj")) * 512
        name = f"{kind}, {readable_bytes(size)}"
        print_row(name, f"{first:.2f} s", f"{share:.2%}", refreshes)
        targets.at_most(f"`top`: {name}", 100 * share, 3, "% of a core")
