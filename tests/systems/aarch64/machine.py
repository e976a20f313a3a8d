"""An aarch64 virtual machine under QEMU, with no network, that runs commands through agent.py."""

import pickle
import subprocess
from pathlib import Path
from typing import Any

from agent import Mirror

# The machine's time is its count of instructions, 4 ns each. So its ticks and timers keep their
# order on a busy host, and a test of shares or of sample counts holds there as on an idle one.
QEMU = ["qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on", "-smp", "2",
        "-m", "2G", "-icount", "shift=2", "-nic", "none", "-display", "none", "-monitor", "none",
        "-no-reboot", "-chardev", "stdio,id=agent,signal=off", "-device", "virtio-serial-device",
        "-device", "virtserialport,chardev=agent"]


class Machine:
    """`directory` holds the vmlinuz and the initramfs of tests/systems/aarch64.sh."""

    def __init__(self, directory: Path) -> None:
        self.console = directory / "console"
        self.mirror = Mirror()
        self.qemu = subprocess.Popen(
            [*QEMU, "-kernel", directory / "vmlinuz", "-initrd", directory / "initramfs",
             "-serial", f"file:{self.console}",
             "-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def run(self, command: list[str], options: dict[str, Any], inputs: list[str],
            outputs: list[str]) -> "subprocess.CompletedProcess[str]":
        """As subprocess.run. What has changed under `inputs` goes in, and under `outputs` back."""
        assert self.qemu.stdin and self.qemu.stdout
        try:
            pickle.dump((self.mirror.changes(inputs), command, options, outputs), self.qemu.stdin)
            self.qemu.stdin.flush()
            result, files = pickle.load(self.qemu.stdout)
        except (EOFError, BrokenPipeError) as error:
            raise RuntimeError(f"the machine has stopped:\n{self.console.read_text()}") from error
        self.mirror.apply(files)
        if not isinstance(result, subprocess.CompletedProcess):
            raise result
        return result

    def stop(self) -> None:
        self.qemu.kill()
        self.qemu.wait()
