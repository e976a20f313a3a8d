"""PROFINJ_KEEP: recording without end, and the windows that read it."""

import json
import math
import os
import random
import re
import resource
import struct
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from harness import LIBRARY, Recording, environment, limited, need, profinj

KEEP = 256 << 10
PERIOD = 32 << 10
SETTINGS = {"KEEP": "256K", "HEAP": PERIOD}
TABLE, SPIKE, CACHE = 3 << 20, 96 << 20, 512 * 20000
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root may change its user and root")


@pytest.fixture(scope="module")
def service(build):
    return build("service.c")


@pytest.fixture(scope="module")
def served(service, tmp_path_factory):
    with running(tmp_path_factory.mktemp("served"), service, "serve", 750000) as (process, run):
        run.stdout = process.communicate()[0]
    return run


@contextmanager
def running(out, *command, **settings):
    variables = {f"PROFINJ_{name}": value
                 for name, value in (SETTINGS | {"OUT": out} | settings).items()}
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True,
                          env=environment(LD_PRELOAD=LIBRARY, **variables)) as process:
        try:
            yield process, Recording(out, "", "", 0)
        finally:
            process.kill()


def ring_of(dump):
    """The horizon, and the number of chunks that were ever taken."""
    with dump.open("rb") as file:
        horizon, _, turns = struct.unpack_from("QQI", file.read(4096), 2048)
    return horizon, turns


def sites(run, *arguments):
    result = run.json("memory", "--by", "function", *arguments)
    assert not codes(result) & {"damaged-dump", "lost-records", "stopped"}
    return {row["function"]: row for row in result["rows"]}


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def sampling_error(live_bytes):
    """4.5 standard errors of bytes in small blocks."""
    return 4.5 * math.sqrt(live_bytes * PERIOD)


def clock(realtime_ns, zone=timezone.utc):
    return datetime.fromtimestamp(realtime_ns / 1e9, zone)


def test_size_and_memory_stay_flat_through_a_hundred_times_the_limit(served):
    (dump,) = served.dumps()
    assert dump.stat().st_size <= KEEP and ring_of(dump)[1] * 4096 > 100 * KEEP
    truth = served.truth()
    # The allocator adds 8 bytes to each leaked 1000, and the index of live blocks has grown.
    assert truth["resident"] - truth["half_resident"] < 0.008 * truth["leaked"] + (512 << 10)


def test_old_blocks_and_an_expired_peak_are_right(served):
    rows, leaked = sites(served), served.truth()["leaked"]
    assert rows["load_table"]["live"] == TABLE and rows["remember"]["live"] == CACHE
    assert abs(rows["audit"]["live"] - leaked) < sampling_error(leaked)
    assert rows["spike"]["peak"] == SPIKE and rows["spike"]["live"] == 0
    assert rows["map_arena"]["mapped"] == 7 * 4096
    assert rows["load_table"]["alloc"] == rows["spike"]["alloc"] == 0
    life_ns = served.json("timeline")["rows"][-1]["end_ns"]
    assert rows["load_table"]["typical_lifetime_ns"] > life_ns / 2


def test_growth_since_an_expired_time_tells_the_leak_from_the_cache(served):
    truth = served.truth()
    rows = sites(served, "--from", clock(truth["half_ns"]).isoformat())
    grown = truth["leaked"] - truth["half_leaked"]
    assert abs(rows["audit"]["growth"] - grown) < sampling_error(grown)
    assert abs(rows["remember"]["growth"]) <= 20000


def test_the_timeline_of_the_whole_life_has_the_heap_but_no_cpu(served):
    steps = served.json("timeline", "--from", "0", "--points", "40")["rows"]
    truth = served.truth()
    half_ns = steps[-1]["end_ns"] - (truth["end_ns"] - truth["half_ns"])
    (half,) = [step for step in steps if step["start_ns"] <= half_ns < step["end_ns"]]
    assert half["cpu_ns"] is None and half["resident"] > 0
    assert TABLE + CACHE < half["heap"] < TABLE + CACHE + truth["leaked"]
    assert served.json("timeline")["rows"][0]["start_ns"] > half_ns


def test_the_last_samples_are_complete_and_the_span_is_stated(served):
    report = served.report()
    assert "expired" in codes(report)
    (row,) = [row for row in report["rows"] if row["function"] == "last_phase"]
    # The samples at its two ends may each belong to the code next to it.
    assert row["total"] == pytest.approx(200e6, abs=30e6)


@pytest.mark.parametrize("keep", ["256K", "none"])
def test_last_and_clock_times_choose_the_same_window(record, service, keep):
    run = record(service, "serve", 2000, KEEP=keep, HEAP=PERIOD)
    truth = run.truth()
    zone = timezone(timedelta(hours=-5))
    # A clock time is cut to microseconds, and the library reads its two clocks a system call apart.
    begin = clock(truth["last_ns"] + 100_000, zone)
    for window in (["--from", begin.isoformat()], ["--from", begin.strftime("%H:%M:%S.%f")],
                   ["--from", begin.strftime("%F %T.%f")],
                   ["--last", f"{truth['end_ns'] - truth['last_ns']:.0f}ns"]):
        report = json.loads(profinj("memory", run.path, "--by", "function", "--format", "json",
                                    *window, env={"TZ": "EST5"}).stdout)
        assert not [row for row in report["rows"] if row["function"] == "parse" and row["alloc"]]
        assert report["totals"]["peak"] >= TABLE + CACHE
    assert sites(run, "--last", "2d")["load_table"]["growth"] == TABLE


@pytest.mark.parametrize("arguments, status, text", [
    (["--from", "1s", "--last", "1s"], 2, "either --from or --last"),
    (["--last", "0"], 2, "above 0"),
    (["--from", "25:00"], 2, "14:05"),
    (["--from", "2025-02-30"], 2, "14:05"),
    (["--to", "2001-01-01T10:00Z"], 1, "the run lasted from"),
    (["--from", "2200-01-01"], 1, "the run lasted from"),
])
def test_a_bad_window_is_refused(served, arguments, status, text):
    assert text in profinj("report", served.path, *arguments, status=status).stderr


@pytest.mark.parametrize("value, version", [
    ("30m", 2), (" 7D ", 2), ("200MB", 2), ("1g", 2),
    ("200M", 1), ("200", 1), ("1K", 1), ("5ms", 1)])
def test_the_setting_is_a_time_or_a_size(record, value, version):
    run = record("true", KEEP=value)
    assert run.dumps()[0].read_bytes()[8] == version
    assert ("200M could be either" in run.stderr) == (version == 1)


def read_until_expired(process, run):
    """Returns the bytes that the service has leaked by then."""
    while True:
        leaked = int(process.stdout.readline().split()[1])
        if leaked > 30 * PERIOD and ring_of(run.dumps()[0])[0]:
            return leaked


def check_heap(run, leaked):
    rows = sites(run)
    assert rows["load_table"]["live"] == TABLE
    # It reports once in 16 leaks.
    assert abs(rows["audit"]["live"] - leaked) < sampling_error(leaked) + 16000
    assert CACHE - 20000 <= rows["remember"]["live"] <= CACHE


@pytest.mark.parametrize("seed", range(3))
def test_a_reader_beside_it_and_a_kill_find_a_whole_run(service, tmp_path, seed):
    with running(tmp_path, service, "serve", HEAP=PERIOD, KEEP="1MB") as (process, run):
        leaked = read_until_expired(process, run)
        for _ in range(3):
            rows = sites(run)
            assert rows["load_table"]["live"] == TABLE
            assert rows["audit"]["live"] > leaked - sampling_error(leaked)
        time.sleep(random.Random(seed).random() / 20)
        process.kill()
        leaked = max([leaked, *(int(line.split()[1]) for line in process.stdout)])
    check_heap(run, leaked)


def memory_beside_the_leak(process, reports):
    """The allocator adds 8 bytes to each leaked 1000."""
    (kib,) = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(kib) * 1024 - reports[-1][0] * 1.008


def check_last_requests(run, reports):
    """Each allocates one block in remember(), and the service reports once in 256 of them."""
    begin_ns = run.json("timeline")["rows"][0]["end_ns"]
    (start_ns,) = struct.unpack_from("Q", run.dumps()[0].read_bytes(), 112)
    kept = [at_ns for _, at_ns in reports if at_ns > start_ns + begin_ns]
    since = kept[len(kept) // 2:]
    requests = sites(run, "--from", clock(since[0]).isoformat())["remember"]["allocs"]
    # The dump's clock and the real time may drift apart by a report.
    assert len(since) > 4 and 256 * (len(since) - 2) <= requests <= 256 * (len(since) + 1)


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [2, 3, 5, 100])
def test_two_megabytes_are_read_while_they_are_overwritten_until_a_kill(service, tmp_path, rounds):
    limit, reports, memory = 2 << 20, [], []
    with running(tmp_path, service, "serve", KEEP="2MB", HEAP="16K") as (process, run):
        read_until_expired(process, run)
        listener = threading.Thread(target=lambda: [
            reports.append([int(word) for word in line.split()[1::2]]) for line in process.stdout])
        listener.start()
        (dump,) = run.dumps()
        while not memory or ring_of(dump)[1] * 4096 < rounds * limit:
            before = reports[-1][0] if reports else 0
            rows = sites(run)
            assert rows["load_table"]["live"] == TABLE
            assert rows["audit"]["live"] > before - sampling_error(before)
            assert CACHE - 20000 <= rows["remember"]["live"] <= CACHE
            assert dump.stat().st_size <= limit
            memory += [memory_beside_the_leak(process, reports)] if reports else []
        time.sleep(random.Random(rounds).random() / 20)
        process.kill()
        listener.join()
    # The index of live blocks has grown. The reports may lag, so the least of several counts.
    assert min(memory[len(memory) // 2:]) - memory[0] < 1 << 20
    check_heap(run, reports[-1][0])
    check_last_requests(run, reports)


@pytest.mark.parametrize("keep", ["256K", "none"])
def test_top_has_the_live_blocks_from_before_its_window(service, tmp_path, keep):
    with running(tmp_path, service, "serve", KEEP=keep) as (process, run):
        process.stdout.readline()
        time.sleep(0.2)
        screen = run.text("top", "--last", "100ms", "--metric", "live")
    assert re.search(r"3\.00 MiB .* load_table", screen)
    assert float(re.search(r"Heap ([\d.]+) MiB", screen)[1]) >= 3


def test_a_time_keeps_that_much_and_no_more(service, tmp_path):
    with running(tmp_path, service, "serve", KEEP="1s", HEAP="512K") as (process, run):
        read_until_expired(process, run)
        for _ in range(100):
            process.stdout.readline()
    steps = run.json("timeline")["rows"]
    assert steps[0]["start_ns"] > 0 and steps[-1]["end_ns"] - steps[0]["start_ns"] > 0.999e9


def test_stacks_stay_whole_when_threads_and_frames_come_and_go(record, service):
    run = record(service, "threads", 150, KEEP="1MB", HEAP=PERIOD)
    (dump,) = run.dumps()
    assert dump.stat().st_size <= 1 << 20 and ring_of(dump)[0]
    assert sites(run)["load_table"]["live"] == TABLE
    stacks = [frames for frames, _ in run.stacks("alloc")]
    assert stacks and all(frames[-1] == "parse" and frames.count("descend") == 15
                          for frames in stacks if "pthread_create" not in ";".join(frames))


def test_idle_threads_leave_room_for_the_busy_one(record, service):
    run = record(service, "idle", 200, KEEP="512K", HEAP=PERIOD)
    (dump,) = run.dumps()
    assert dump.stat().st_size <= (512 << 10) + 200 * 4096 and ring_of(dump)[0]
    assert sites(run)["load_table"]["live"] == TABLE
    assert run.functions()["last_phase"]["total"] == pytest.approx(200e6, abs=30e6)


@pytest.mark.parametrize("calls", ["mremap", "ftruncate,pwrite64"])
def test_threads_that_are_held_up_together_lose_nothing(record, service, calls):
    """strace holds each thread up as it first maps a chunk, or as it first extends the file."""
    run = record(need("strace"), "-fo", os.devnull, "-e", f"trace={calls}", "-e",
                 f"inject={calls}:delay_enter=500000:when=1", service, "idle", 200, KEEP="512K",
                 HEAP=PERIOD)
    assert sites(run)["load_table"]["live"] == TABLE


def test_a_failure_to_extend_the_file_neither_kills_nor_lasts(record, service):
    """Each thread's first try fails, as if another had just lowered the limit on file size."""
    run = record(need("strace"), "-fo", os.devnull, "-e", "trace=pwrite64", "-e",
                 "inject=pwrite64:error=EFBIG:signal=SIGXFSZ:when=1", service, "idle", 60,
                 KEEP="512K", HEAP="4K")
    # The file grows for all threads but 16, the main one included.
    assert max(dump.stat().st_size for dump in run.dumps()) == (512 << 10) + (61 - 16) * 4096
    assert sites(run)["load_table"]["live"] == TABLE


def test_the_ring_does_not_grow_past_the_limit_on_file_size(record, service):
    limit = 768 << 10
    run = record(service, "idle", 200, KEEP="512K", HEAP=PERIOD,
                 options=limited(resource.RLIMIT_FSIZE, limit))
    assert run.dumps()[0].stat().st_size == limit and "damaged-dump" not in codes(run.report())


def test_a_long_idle_thread_ends_with_the_stack_of_its_last_sample(record, service):
    run = record(service, "outlast", 80, KEEP="256K", HEAP=PERIOD)
    assert 0 < run.functions()["work_then_wait"]["total"] < 100e6


def test_mappings_that_were_cut_and_moved_outlive_their_records(record, service):
    run = record(service, "mappings", 20000, KEEP="256K", HEAP=PERIOD)
    assert ring_of(run.dumps()[0])[0]
    rows = sites(run)
    left = {"reserve": 50 * 4096, "commit": 20 * 4096, "enlarge": 14 * 4096, "take_break": 3200}
    assert {name: rows[name]["mapped"] for name in left} == left


def test_the_dumps_of_ended_processes_expire(record, service):
    run = record(service, "fork", 200, KEEP="256K", MAX_RUN_SIZE="1M")
    pids = {int(dump.name.split(".")[-3]) for dump in run.dumps()}
    assert run.stderr == "" and run.truth()["lasting"] in pids
    # The rest are the first process, the lasting one, and those that ended since the last start.
    assert KEEP / 2 < sum(dump.stat().st_blocks * 512 for dump in run.dumps()) < KEEP * 1.6
    assert "expired" in codes(run.report()) and "unreadable-dump" not in codes(run.report())


@as_root
@pytest.mark.parametrize("keep", ["256K", "none"])
def test_it_records_and_cuts_its_dump_after_setuid_and_chroot(record, service, tmp_path, keep):
    run = record(service, "threads", 40 if keep != "none" else 1, tmp_path, KEEP=keep, HEAP=PERIOD)
    (dump,) = run.dumps()
    assert dump.stat().st_size <= KEEP and bool(ring_of(dump)[0]) == (keep != "none")
    assert run.functions("live")["load_table"]["self"] == TABLE


def test_pack_cuts_a_killed_dump_but_not_a_running_one(service, tmp_path):
    with running(tmp_path, service, "serve", KEEP="none") as (process, run):
        process.stdout.readline()
        run.text("pack")
        assert run.dumps()[0].stat().st_size == 1 << 30
    run.text("pack")
    assert run.dumps()[0].stat().st_size < 64 << 20
    assert sites(run)["load_table"]["live"] == TABLE


def test_a_damaged_ring_is_read_without_a_crash(served, tmp_path):
    original = served.dumps()[0].read_bytes()
    chance = random.Random(1)
    for _ in range(12):
        damaged = bytearray(original)
        for _ in range(300):
            damaged[chance.randrange(2080, len(damaged))] = chance.randrange(256)
        (tmp_path / "a.profinj").write_bytes(damaged[:chance.choice([None, 100000])])
        profinj("memory", tmp_path / "a.profinj", timeout=60)
