"""Runs commands and measures them: alone, or in pairs that share a core."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))


class Unavailable(Exception):
    """Something cannot be measured here; the text says why."""


@dataclass(frozen=True)
class Command:
    """Runs in an empty directory. `leaves` is a glob for what it must have written there."""

    words: Sequence[str | Path]
    variables: dict[str, str] = field(default_factory=dict)
    leaves: str | None = None


@dataclass(frozen=True)
class Usage:
    """Of a command with all that it waited for."""

    cpu: float
    elapsed: float
    written_bytes: int
    stdout: bytes

    def figures(self) -> dict[str, float]:
        """What a program measured itself, and printed as lines of `name number`."""
        pairs = (line.split() for line in self.stdout.decode().splitlines())
        return {name: float(number) for name, number in pairs}


def need(program: str) -> str:
    path = shutil.which(program)
    if not path:
        raise Unavailable(f"{program} is not installed")
    return path


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="profinj-bench-") as directory:
        yield Path(directory)


def environment(command: Command, directory: Path) -> dict[str, str]:
    """With no display, heaptrack opens no window; with no servers, nothing is downloaded."""
    dropped = ("PROFINJ_", "LD_PRELOAD", "DISPLAY", "WAYLAND_DISPLAY", "DEBUGINFOD_URLS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    return kept | {"XDG_CACHE_HOME": str(directory / "cache")} | command.variables


class Running:
    """A command that has been started, on one core or on all."""

    def __init__(self, command: Command, directory: Path, core: int | None = None) -> None:
        self.command = command
        self.directory = directory
        variables = environment(command, directory)
        # A child inherits the cores of the thread that starts it.
        os.sched_setaffinity(0, CORES if core is None else [core])
        with open(directory / "stdout", "wb") as out, open(directory / "stderr", "wb") as errors:
            self.start = time.perf_counter()
            self.process = subprocess.Popen(command.words, cwd=directory, env=variables,
                                            stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
        os.sched_setaffinity(0, CORES)

    def wait(self) -> Usage:
        _, status, usage = os.wait4(self.process.pid, 0)
        elapsed = time.perf_counter() - self.start
        self.process.returncode = os.waitstatus_to_exitcode(status)
        pattern = self.command.leaves
        written = sum(path.stat().st_size for path in self.directory.glob(pattern or "stdout"))
        if self.process.returncode != 0 or (pattern and written == 0):
            errors = (self.directory / "stderr").read_text(errors="replace").split("\n")
            what = f"ended with {self.process.returncode}" if status else "recorded nothing"
            raise Unavailable(f"{Path(self.command.words[0]).name} {what}: {' '.join(errors[:3])}")
        return Usage(usage.ru_utime + usage.ru_stime, elapsed, written,
                     (self.directory / "stdout").read_bytes())


def cpu_ns(pid: int) -> int:
    """Of the threads that a running process has now."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def run_in(directory: Path, command: Command) -> Usage:
    directory.mkdir(exist_ok=True)
    return Running(command, directory).wait()


def run(command: Command) -> Usage:
    with scratch() as directory:
        return run_in(directory, command)


def run_pair(base: Command, other: Command, core: int | None, swap: bool) -> tuple[Usage, Usage]:
    """Both at once, so that whatever disturbs the core disturbs them alike."""
    step = -1 if swap else 1
    with scratch() as one, scratch() as two:
        first, second = [Running(command, directory, core)
                         for command, directory in [(base, one), (other, two)][::step]][::step]
        try:
            base_usage = first.wait()
        finally:
            other_usage = second.wait()
    if base_usage.stdout not in other_usage.stdout:
        raise Unavailable("the program's output changed")
    return base_usage, other_usage


@dataclass(frozen=True)
class Spread:
    """Repeated measurements of one ratio."""

    values: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        digits = 3 if self.median < 2 else 1
        text = f"{self.median:.{digits}f}"
        if len(self.values) == 1:
            return text
        return f"{text} ({min(self.values):.{digits}f} to {max(self.values):.{digits}f})"
