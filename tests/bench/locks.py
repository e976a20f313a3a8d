"""What PROFINJ_MODE=locks costs."""

import getpass
import random
import socket
import time
from contextlib import ExitStack

import tools
from measure import Command, Running, Spread, Unavailable, cpu_ns, need, run, scratch
from results import Targets, print_head, print_row
from tools import Setup, Tool

CONNECTIONS = 8
BATCHES = 800
# One set and nine gets, and a no-op whose reply ends the batch.
REQUESTS = b"set k0 0 0 2\r\nok\r\n" + b"get k0\r\nget k1\r\nget k2\r\n" * 3 + b"mn\r\n"
LAST_REPLY = b"MN\r\n"


def lock_pair(setup: Setup, targets: Targets) -> None:
    """an uncontended lock and unlock"""
    work = Command([setup.program("lock_pair")])
    bare, default, ours = (run(command).figures()["pair_ns"] for command in (
        work, tools.profinj(setup).wrap(work), tools.profinj(setup, MODE="locks").wrap(work)))
    print_head("An uncontended lock and unlock", "What", "Time")
    for name, ns in [("Without the library", bare), ("Default mode", default), ("Locks", ours)]:
        print_row(name, f"{ns:.1f} ns")
    targets.at_most("A lock and unlock in locks mode, beyond the bare one", ours - bare, 5, " ns")


def exchange(clients: list[socket.socket]) -> None:
    """Has all of a server's threads work on the same keys at once."""
    for client in clients:
        client.sendall(REQUESTS)
    for client in clients:
        reply = b""
        while not reply.endswith(LAST_REPLY):
            part = client.recv(1 << 16)
            if not part:
                raise Unavailable("memcached closed a connection")
            reply += part


def connect(stack: ExitStack, server: Running) -> list[socket.socket]:
    clients = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(CONNECTIONS)]
    for client in clients:
        client.settimeout(10)
        client.connect(str(server.directory / "socket"))
    return clients


def cpu_ratio(bare: Running, ours: Running) -> float:
    """The two servers take turns, so that whatever disturbs the machine disturbs them alike."""
    with ExitStack() as stack:
        sides = [connect(stack, server) for server in (bare, ours)]
        # The first walk of each stack is slow, which a server pays only once.
        for clients in sides * (BATCHES // 4):
            exchange(clients)
        bare_ns, ours_ns = cpu_ns(bare.process.pid), cpu_ns(ours.process.pid)
        for _ in range(BATCHES):
            for clients in random.sample(sides, 2):
                exchange(clients)
        ratio = (cpu_ns(ours.process.pid) - ours_ns) / (cpu_ns(bare.process.pid) - bare_ns)
    return ratio


def server_ratio(tool: Tool) -> float:
    work = Command([need("memcached"), "--threads=4", "--unix-socket=socket",
                    f"--user={getpass.getuser()}"])
    with scratch() as one, scratch() as two:
        bare, ours = Running(work, one), Running(tool.wrap(work), two)
        try:
            time.sleep(0.3)
            ratio = cpu_ratio(bare, ours)
        finally:
            for server in (bare, ours):
                server.process.kill()
                server.process.wait()
    return ratio


def lock_server(setup: Setup, targets: Targets) -> None:
    """memcached with four threads, in locks mode"""
    print_head("A threaded server in locks mode", "Work", "Tool", "CPU time")
    for tool in (tools.CONTROL, tools.profinj(setup, "profinj, cpu mode", MODE="cpu"),
                 tools.profinj(setup, "profinj, locks mode", MODE="locks")):
        ratio = Spread([server_ratio(tool) for _ in range(2 * setup.rounds)])
        print_row("memcached", tool.name, ratio)
    targets.at_most("Locks mode on memcached", ratio.median, 1.05)
