"""The library's fixed costs: start-up, memory, dump size, one unwind and one region."""

import json
import re
import statistics
import time
from pathlib import Path

import tools
from measure import Command, Running, Unavailable, Usage, need, run, run_in, scratch
from overhead import sqlite_work
from results import Targets, print_head, print_row, quotient, readable_bytes
from tools import Setup

MIB = 1 << 20


def startup(setup: Setup, targets: Targets) -> None:
    """start and exit of `true`"""
    work = Command([need("true")])
    ours = tools.profinj(setup)
    among = [tools.Tool("bare", tools.bare), tools.CONTROL, ours]
    if setup.with_peers:
        among += [tools.JEMALLOC_SAMPLER, tools.GPERFTOOLS_CPU]
    usages: dict[str, list[Usage]] = {tool.name: [] for tool in among}
    for _ in range(50 * setup.rounds):
        for tool in among:
            usages[tool.name].append(run(tool.wrap(work)))
    cpu = {name: statistics.median(usage.cpu for usage in runs) for name, runs in usages.items()}
    elapsed = {name: statistics.median(usage.elapsed for usage in runs)
               for name, runs in usages.items()}
    print_head("Start and exit of `true`", "Tool", "CPU time", "Over bare", "Elapsed", "Over bare")
    for name in usages:
        print_row(name, f"{cpu[name] * 1e3:.2f} ms", f"{cpu[name] / cpu['bare']:.2f}",
                  f"{elapsed[name] * 1e3:.2f} ms", f"{elapsed[name] / elapsed['bare']:.2f}")
    targets.at_most("Start and exit of `true`, CPU time", cpu[ours.name] / cpu["bare"], 2.5)
    targets.at_most("Start and exit of `true`, elapsed", elapsed[ours.name] / elapsed["bare"], 2.5)


def memory(setup: Setup, targets: Targets) -> None:
    """the library's resident memory, alone and for each thread"""
    threads = 200

    def added(tool: tools.Tool, count: int) -> float:
        work = Command([setup.program("resident"), str(count)])
        bare, wrapped = (run(command).figures()["resident_bytes"]
                         for command in (work, tool.wrap(work)))
        return wrapped - bare

    print_head("Resident memory over the bare run", "Tool", "With one thread", "Each other thread")
    for tool in [tools.profinj(setup)] + [tools.GPERFTOOLS_CPU] * setup.with_peers:
        alone = added(tool, 0)
        each = (added(tool, threads) - alone) / threads
        print_row(tool.name, readable_bytes(alone), readable_bytes(each))
        if not tool.is_peer:
            targets.at_most("The library's resident memory", alone / MIB, 4, " MiB")
            targets.at_most("Its memory for each thread", each / 1024, 64, " KiB")


def resident_bytes(pid: int) -> int:
    (kib,) = re.findall(r"^Rss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    return int(kib) * 1024


def server(setup: Setup, targets: Targets) -> None:
    """the memory of a busy redis-server, beside a bare one's (see --server-seconds)"""
    steps = 5
    program = need("redis-check-rdb")
    print_head("A busy server's resident memory", "After", "Bare", "With profinj", "Difference")
    added = []
    with scratch() as one, scratch() as two:
        # The server and the checker are one program, which looks at the name that it runs under.
        (one / "redis-server").symlink_to(program)
        work = Command([one / "redis-server", "--port", "0", "--unixsocket", "socket",
                        "--save", ""])
        servers = [Running(work, one), Running(tools.profinj(setup).wrap(work), two)]
        try:
            time.sleep(1)
            start = time.monotonic()
            for step in range(1, steps + 1):
                while time.monotonic() < start + setup.server_seconds * step / steps:
                    for each in servers:
                        run(Command([need("redis-benchmark"), "-s", each.directory / "socket", "-q",
                                     *"-t set,get,lpush,lpop -r 10000 -P 16 -n 100000".split()]))
                bare, ours = (resident_bytes(each.process.pid) for each in servers)
                added.append(ours - bare)
                print_row(f"{time.monotonic() - start:.0f} s",
                          *map(readable_bytes, (bare, ours, ours - bare)))
        finally:
            for each in servers:
                each.process.terminate()
                each.process.wait()
    targets.at_most(f"Growth of the library's memory in {setup.server_seconds} s of a busy server",
                    (added[-1] - added[0]) / MIB, 1, " MiB")


def dump_size(setup: Setup, targets: Targets) -> None:
    """bytes of dump for each CPU sample of sqlite3"""
    def bytes_each(tool: tools.Tool, written: int, samples: int) -> float:
        print_row(tool.name, readable_bytes(written), samples, readable_bytes(written / samples))
        return written / samples

    # Several times over, so that the header and the list of modules do not count for most.
    once = sqlite_work()
    work = Command([*once.words, *["DROP TABLE sale", once.words[-1]] * 3])
    print_head("The dump of CPU samples of sqlite3", "Tool", "File", "Samples", "Each sample")
    peer = None
    with scratch() as directory:
        tool = tools.profinj(setup, "profinj, CPU alone", MODE="cpu")
        written = run_in(directory, tool.wrap(work)).written_bytes
        report = run_in(directory, Command([setup.analyzer, "report", "--format", "json"]))
        ours = bytes_each(tool, written, json.loads(report.stdout)["samples"])
        try:
            if setup.with_peers:
                written = run_in(directory, tools.PERF_DWARF.wrap(work)).written_bytes
                script = run_in(directory, Command(["perf", "script", "--fields", "tid"]))
                peer = bytes_each(tools.PERF_DWARF, written, len(script.stdout.split()))
        except Unavailable as reason:
            print_row(tools.PERF_DWARF.name, reason, "", "")
    targets.at_least("A CPU sample's size, times smaller than perf's", quotient(peer, ours), 100)


def unwind(setup: Setup, targets: Targets) -> None:
    """a warm unwind of 30 frames that differ in the last 3"""
    figures = run(Command([setup.program("unwind")])).figures()
    print_head("A warm unwind of 30 frames that differ in the last 3", "Unwinder", "Time")
    print_row("profinj", f"{figures['profinj_ns']:.0f} ns")
    print_row("unw_backtrace", f"{figures['unw_backtrace_ns']:.0f} ns")
    targets.at_least("Warm unwind, times faster than unw_backtrace",
                     figures["unw_backtrace_ns"] / figures["profinj_ns"], 5)


def regions(setup: Setup, targets: Targets) -> None:
    """a PROFINJ_BEGIN and PROFINJ_END pair"""
    work = Command([setup.program("region_pair")])
    figures = run(tools.profinj(setup).wrap(work)).figures()
    print_head("A begin and end pair", "What", "Time")
    print_row("Without the library", f"{run(work).figures()['pair_ns']:.1f} ns")
    print_row("With the library", f"{figures['pair_ns']:.1f} ns")
    print_row("Its two reads of the clock", f"{figures['clocks_ns']:.1f} ns")
    print_row("The same without their fences", f"{figures['unordered_ns']:.1f} ns")
    targets.at_most("A begin and end pair, beyond its two clock reads",
                    figures["pair_ns"] - figures["clocks_ns"], 20, " ns")
