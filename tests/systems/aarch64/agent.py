"""Runs commands inside the virtual machine for machine.py, and copies files both ways."""

import os
import pickle
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple


class File(NamedTuple):
    mode: int
    mtime_ns: int
    size: int
    data: bytes  # up to the last hole, which in the dump of a killed process is most of it


def walk(path: str) -> Iterator[str]:
    if os.path.lexists(path):
        yield path
    if os.path.isdir(path) and not os.path.islink(path):
        for name in os.listdir(path):
            yield from walk(os.path.join(path, name))


def read_data(path: str, status: os.stat_result) -> bytes:
    if stat.S_ISLNK(status.st_mode):
        return os.fsencode(os.readlink(path))
    if not stat.S_ISREG(status.st_mode):
        return b""
    with open(path, "rb", buffering=0) as file:
        end = 0
        try:
            while True:
                end = file.seek(file.seek(end, os.SEEK_DATA), os.SEEK_HOLE)
        except OSError:
            return os.pread(file.fileno(), end, 0)


class Mirror:
    """One side's files, at the same paths as the other side's."""

    def __init__(self) -> None:
        self.copied: dict[str, int] = {}

    def changes(self, roots: Iterable[str]) -> dict[str, tuple[Any, ...]]:
        changed: dict[str, tuple[Any, ...]] = {}
        for path in (path for root in roots for path in walk(root)):
            status = os.lstat(path)
            if self.copied.get(path) != status.st_mtime_ns:
                self.copied[path] = status.st_mtime_ns
                changed[path] = (status.st_mode, status.st_mtime_ns, status.st_size,
                                 read_data(path, status))
        return changed

    def apply(self, changes: dict[str, tuple[Any, ...]]) -> None:
        for path, fields in changes.items():
            file = File(*fields)
            os.makedirs(path if stat.S_ISDIR(file.mode) else os.path.dirname(path), exist_ok=True)
            if os.path.lexists(path) and not stat.S_ISDIR(file.mode):
                os.unlink(path)
            if stat.S_ISLNK(file.mode):
                os.symlink(file.data, path)
            elif stat.S_ISREG(file.mode):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, file.mode), "wb") as output:
                    output.write(file.data)
                    output.truncate(file.size)
                os.utime(path, ns=(file.mtime_ns, file.mtime_ns))
            if os.path.lexists(path):
                self.copied[path] = os.lstat(path).st_mtime_ns


def serve(port: str) -> None:
    mirror = Mirror()
    descriptor = os.open(port, os.O_RDWR)
    with open(descriptor, "rb") as requests, open(descriptor, "wb", closefd=False) as replies:
        while True:
            files, command, options, outputs = pickle.load(requests)
            mirror.apply(files)
            result: object
            try:
                result = subprocess.run(command, **options)
            except (OSError, subprocess.SubprocessError) as error:
                result = error
            pickle.dump((result, mirror.changes(outputs)), replies)
            replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
