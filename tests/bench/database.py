"""What recording costs PostgreSQL when each transaction starts a process."""

import glob
import os
import signal
import subprocess
import time
from pathlib import Path

import tools
from measure import CORES, Command, Running, Spread, Unavailable, need, run_in, scratch
from results import Targets, print_head, print_row
from tools import Setup

TRANSACTIONS = 400


def program(name: str) -> str:
    """Debian keeps the server's programs out of PATH."""
    found = glob.glob(f"/usr/lib/postgresql/*/bin/{name}")
    return found[0] if found else need(name)


def unprivileged(*words: str | Path) -> list[str | Path]:
    """The server refuses to run as root."""
    dropping = [need("setpriv"), "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    return [*dropping, *words] if os.geteuid() == 0 else [*words]


def client(directory: Path, name: str, *options: str) -> list[str | Path]:
    return [program(name), "--host", directory, "--username", "bench", *options]


def start_server(tool: tools.Tool | None, directory: Path) -> Running:
    directory.chmod(0o777)
    run_in(directory, Command(unprivileged(program("initdb"), "--no-sync", "-U", "bench", "data")))
    server = Command([program("postgres"), "-D", "data", "-k", directory, "-h", "", "-F"])
    server = tool.wrap(server) if tool else server
    # Through env, so that only the server has the library.
    settings = [f"{name}={value}" for name, value in server.variables.items()]
    return Running(Command(unprivileged("env", *settings, *server.words), leaves=server.leaves),
                   directory, CORES[0])


def load(directory: Path) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        client(directory, "pgbench", "--connect", "--no-vacuum", f"--transactions={TRANSACTIONS}",
               "--file", str(directory / "query.sql"), "postgres"), stdout=subprocess.DEVNULL)


def prepare(server: Running) -> None:
    (server.directory / "query.sql").write_text("SELECT relname FROM pg_class WHERE oid = 1259;\n")
    while subprocess.run(client(server.directory, "pg_isready", "--quiet")).returncode:
        if server.process.poll() is not None:
            raise Unavailable("postgres did not start")
        time.sleep(0.05)


def pair_ratio(setup: Setup) -> float:
    with scratch() as one, scratch() as two:
        servers = [start_server(None, one), start_server(tools.profinj(setup), two)]
        try:
            for server in servers:
                prepare(server)
            failures = [each.wait() for each in [load(one), load(two)]]
        finally:
            for server in servers:
                server.process.send_signal(signal.SIGINT)
        bare, profiled = (server.wait() for server in servers)
    if any(failures):
        raise Unavailable("pgbench failed")
    return profiled.cpu / bare.cpu


def postgres(setup: Setup, targets: Targets) -> None:
    """PostgreSQL under pgbench -C; the server's CPU time"""
    print_head("Short connections", "Work", "CPU time, paired")
    name = "PostgreSQL under `pgbench -C`"
    ratio = Spread([pair_ratio(setup) for _ in range(min(setup.rounds, 3))])
    print_row(name, ratio)
    targets.at_most(name, ratio.median, 1.15)
