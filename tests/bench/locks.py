"""What PROFINJ_MODE=locks costs."""

import socket
import time
from contextlib import ExitStack
from pathlib import Path

import tools
from measure import Command, Running, Spread, need, run, scratch
from results import Targets, print_head, print_row
from tools import Setup

CONNECTIONS = 8
BATCHES = 300
REQUESTS = b"".join(b"SET k%d ok\r\nGET k%d\r\n" % (i, i) for i in range(4)) + b"PING\r\n"


def lock_pair(setup: Setup, targets: Targets) -> None:
    """an uncontended lock and unlock"""
    work = Command([setup.program("lock_pair")])
    bare, default, ours = (run(command).figures()["pair_ns"] for command in (
        work, tools.profinj(setup).wrap(work), tools.profinj(setup, MODE="locks").wrap(work)))
    print_head("An uncontended lock and unlock", "What", "Time")
    for name, ns in [("Without the library", bare), ("Default mode", default), ("Locks", ours)]:
        print_row(name, f"{ns:.1f} ns")
    targets.at_most("A lock and unlock in locks mode, beyond the bare one", ours - bare, 5, " ns")


def cpu_ns(server: Running) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{server.process.pid}/task").glob("*/schedstat"))


def serve(server: Running) -> int:
    """The server's CPU time for a fixed number of requests, from several connections at once."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(CONNECTIONS)]
        for client in clients:
            client.connect(str(server.directory / "socket"))
        start = cpu_ns(server)
        for _ in range(BATCHES):
            for client in clients:
                client.sendall(REQUESTS)
            for client in clients:
                reply = b""
                while b"PONG" not in reply:
                    reply += client.recv(1 << 16) or b"PONG"
        used = cpu_ns(server) - start
    return used


def lock_server(setup: Setup, targets: Targets) -> None:
    """redis-server with two I/O threads, in locks mode"""
    program = need("redis-check-rdb")
    with scratch() as one, scratch() as two:
        (one / "redis-server").symlink_to(program)
        work = Command([one / "redis-server", "--port", "0", "--unixsocket", "socket",
                        "--save", "", "--io-threads", "2"])
        bare = Running(work, one)
        ours = Running(tools.profinj(setup, MODE="locks").wrap(work), two)
        try:
            time.sleep(1)
            ratio = Spread([serve(ours) / serve(bare) for _ in range(4 * setup.rounds)])
        finally:
            for server in (bare, ours):
                server.process.kill()
                server.process.wait()
    print_head("A threaded server in locks mode", "Work", "CPU time")
    print_row("redis-server", ratio)
    targets.at_most("Locks mode on redis-server", ratio.median, 1.05)
