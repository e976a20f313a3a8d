"""A pytest plugin that runs the integration tests on aarch64.

The tests, the compiler and the analyzer run on this computer, and each aarch64 program in the
virtual machine whose files are in $TEST_MACHINE. So the analyzer also reads foreign dumps.
"""

import functools
import importlib
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from machine import Machine

DIRECTORY = Path(os.environ["TEST_MACHINE"])
SYSROOT = (DIRECTORY / "root").resolve()
ELF_AARCH64 = (183).to_bytes(2, "little")

harness: Any = importlib.import_module("harness")
run_here = subprocess.run


def is_aarch64(program: str) -> bool:
    if not os.path.isfile(program):
        return False
    with open(program, "rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header[18:] == ELF_AARCH64


def need(program: str) -> object:
    if program in ("gcc", "g++"):
        return program
    paths = [*SYSROOT.glob(f"usr/bin/{program}"), *SYSROOT.glob(f"bin/{program}")]
    return paths[0] if paths else pytest.skip(f"the virtual machine has no {program}")


def need_library(name: str) -> object:
    paths = sorted(str(path) for path in SYSROOT.glob(f"usr/lib/aarch64-linux-gnu/{name}*"))
    return paths[0] if paths else pytest.skip(f"the virtual machine has no {name}")


# Before any test imports them. In the machine, tests run as root, who may use perf events.
harness.need, harness.need_library = need, need_library
harness.need_perf = lambda breakpoint=False: breakpoint and pytest.skip("QEMU has no breakpoints")


@functools.cache
def takes_sysroot(name: str) -> bool:
    return b"--sysroot" in run_here([harness.ANALYZER, name, "--help"], capture_output=True).stdout


def adapt(command: list[str]) -> list[str]:
    """Turns a command of this computer's into one that makes or reads the machine's files."""
    if command[0] in ("gcc", "g++"):
        compiler = shutil.which(f"aarch64-linux-gnu-{command[0]}")
        return [compiler or pytest.skip(f"aarch64-linux-gnu-{command[0]} is not installed"),
                f"--sysroot={SYSROOT}", *os.environ.get("TEST_CFLAGS", "").split(), *command[1:]]
    if command[0] == str(harness.ANALYZER) and takes_sysroot(command[1]):
        return [*command, "--sysroot", str(SYSROOT)]
    return command


@pytest.fixture(scope="session", autouse=True)
def machine(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Machine]:
    started = Machine(DIRECTORY)
    files = tmp_path_factory.getbasetemp()
    inputs = [str(files), str(harness.LIBRARY), str(harness.WORKLOADS)]

    def run(command: list[str], **options: Any) -> object:
        if not is_aarch64(command[0]):
            return run_here(adapt(command), **options)
        options.pop("preexec_fn", None)
        outputs = [str(options["cwd"])] if options.get("cwd") else []
        options["env"] = options["env"] | {"PATH": "/usr/bin:/bin", "TMPDIR": "/tmp"}
        program = [] if command[0].startswith(f"{SYSROOT}/") else command[:1]
        command = [command[0].removeprefix(str(SYSROOT)), *command[1:]]
        return started.run(command, options, inputs + program, outputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess, "run", run)
        yield started
    started.stop()
