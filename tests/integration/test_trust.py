"""Pseudo-frames, sampling errors, warnings, waits and ranks: mostly from exact dumps."""

import json
import math
import subprocess

import pytest
from dump_builder import (COUNTED, LATE, MS, OWN_COST, PROFILER, PROGRAM, RECOVERED, REMAINDER,
                          SKIPPED, STARTUP, TRUNCATED, DumpBuilder)
from harness import LIBRARY, Recording, environment, profinj

pytestmark = pytest.mark.analyzer

APP, HOOK, BLAS = 0x1000000, 0x7000000, 0x9000000
MAIN, WORK, OTHER = APP + 0x10, APP + 0x20, APP + 0x30
POLL, FUTEX = 7, 202


def process(build_id=b"1", **options):
    dump = DumpBuilder(**options)
    dump.module("/absent/app", APP, flags=PROGRAM, build_id=build_id)
    dump.module("/absent/libprofinj.so", HOOK, flags=PROFILER)
    dump.module("/absent/libblas.so", BLAS)
    return dump


def busy(**options):
    dump = process(**options)
    dump.cpu(dump.stack(MAIN, WORK), 100)
    return dump


@pytest.fixture
def read(tmp_path):
    def write_run(*dumps):
        for dump in dumps:
            dump.write(tmp_path / "run")
        return Recording(tmp_path, "", "", 0)

    return write_run


def warnings(recording, *options):
    found = recording.json("report", *options)["warnings"]
    return {each["code"]: each["text"] for each in found if each["code"] != "missing-binary"}


def folded(recording, *options):
    return {";".join(stack): weight for stack, weight in recording.stacks(*options)}


def test_what_has_no_frame_gets_a_label_and_the_profiler_has_no_frame(read):
    dump = process()
    dump.cpu(0, ns=1, flags=STARTUP)
    dump.cpu(0, ns=2, flags=REMAINDER)
    dump.cpu(0, ns=4, flags=OWN_COST)
    dump.cpu(dump.stack(HOOK, MAIN, HOOK + 1, WORK), ns=8)
    dump.cpu(dump.stack(MAIN, HOOK), ns=16)
    dump.cpu(dump.stack(TRUNCATED, BLAS), ns=32)
    dump.cpu(dump.stack(MAIN, SKIPPED, WORK), ns=64)
    dump.status(user_ns=127 + 128)
    recording = read(dump)
    assert folded(recording) == {
        "[startup]": 1, "[unsampled]": 2 + 128, "[profiler]": 4, "app+0x10;app+0x20": 8,
        "app+0x10;[profiler]": 16, "[truncated];libblas.so+0x0": 32,
        "app+0x10;[skipped];app+0x20": 64}
    assert recording.report("cpu", "module", "--ignore", "[truncated]")["total"] == 255 - 32


def test_the_error_of_a_share_is_the_binomial_one(read):
    dump = busy()
    dump.cpu(dump.stack(MAIN, OTHER), 300)
    recording = read(dump)
    error = 1.96 * math.sqrt(0.25 * 0.75 / 400)
    assert recording.functions()["app+0x20"]["self_error"] == pytest.approx(error * 1600 * MS)
    assert recording.functions()["app+0x10"]["total_error"] == 0
    assert f"{error:.1%}" in recording.text("report", "--by", "function")
    assert warnings(recording) == {}


def test_the_interval_of_a_row_with_few_samples_holds_as_often_as_it_says(read):
    """A row for each count gives the exact coverage of any mean, in the runs that show its row."""
    dump, counts = process(), range(1, 60)
    for count in counts:
        dump.cpu(dump.stack(MAIN, APP + 0x100 * count), count)
    errors = {row["samples"]: row["self_error"] / (4 * MS) for row in read(dump).report()["rows"]}
    for mean in (quarters / 4 for quarters in range(1, 120)):
        held = sum(mean**count / math.factorial(count) for count in counts
                   if abs(count - mean) <= errors[count]) / math.expm1(mean)
        assert held > 0.92, mean


@pytest.mark.parametrize("stack, count, ns, flags, code, words", [
    ((), 1, 100 * MS, REMAINDER, "unsampled", "20.0%"),
    ((MAIN,), 1, 100 * MS, REMAINDER, "unsampled", "likely stacks"),
    ((), 1, 100 * MS, STARTUP, "startup", "[startup]"),
    ((), 1, 400 * MS, OWN_COST | REMAINDER, "profiler-cost", "50.0%"),
    ((MAIN,), 25, 4 * MS, LATE, "late-samples", "PROFINJ_SIGNAL"),
    ((TRUNCATED, HOOK, BLAS, WORK), 25, 4 * MS, 0, "truncated-stacks", "mostly in libblas.so"),
    ((MAIN,), 100, 16 * MS, 0, "low-rate", "100 Hz, not the 250 Hz"),
])
def test_poor_samples_are_warned_of(read, stack, count, ns, flags, code, words):
    dump = busy()
    dump.cpu(dump.stack(*stack) if stack else 0, count, ns, flags)
    found = warnings(read(dump))
    assert list(found) == [code] and words in found[code]


@pytest.mark.parametrize("header, metric, code, words", [
    ({"stop": 1}, "cpu", "stopped", "PROFINJ_MAX_SIZE"),
    ({"stop": 3, "end": 0}, "cpu", "stopped", "disk was full"),
    ({"end": 0}, "cpu", "no-exit", "killed"),
    ({"losses": {1: 3}}, "cpu", "lost-records", "timer: 3"),
    ({"flags": 4, "modes": "cpu,heap"}, "alloc", "unseen-allocator", "statically"),
    ({"perf_errno": 13, "modes": "cpu,faults"}, "faults", "fault-method", "event_paranoid"),
    ({"perf_errno": 1, "modes": "cpu,faults"}, "faults", "fault-method", "seccomp"),
    ({"perf_errno": -1, "modes": "cpu,faults"}, "faults", "fault-method", "unset PROFINJ_PERF"),
])
def test_a_poor_recording_is_warned_of(read, header, metric, code, words):
    dump = busy(**header)
    for _ in range(100):
        dump.add(36, 1, 10, COUNTED)
    found = warnings(read(dump), "--metric", metric)
    assert list(found) == [code] and words in found[code]


def test_two_builds_in_one_run_are_warned_of(read):
    assert warnings(read(busy(pid=1), busy(pid=2))) == {}
    recording = read(busy(pid=3, build_id=b"2"))
    assert "/absent/app" in warnings(recording)["two-builds"]
    assert warnings(recording, "--pid", "1,2") == {}


def test_the_gap_between_merged_runs_is_not_elapsed_time(read):
    recording = read(busy(pid=1, start=0), busy(pid=2, start=100 * MS), busy(pid=3, start=10**12))
    assert recording.json("info")["run"]["elapsed_ns"] == 900 * MS
    assert warnings(recording) == {}


def test_a_pause_is_neither_waiting_nor_unsampled_time(read):
    dump = busy(flags=8)
    dump.add(42, 0)
    dump.now += 5000 * MS
    dump.add(8, 1, 900 * MS)
    dump.status(user_ns=900 * MS)
    recording = read(dump)
    assert (recording.report()["total"], warnings(recording)) == (400 * MS, {})
    assert "Paused  for 5.00 s" in recording.text("report")
    assert recording.json("info")["threads"][0]["expected_samples"] == 100


def test_a_short_run_says_how_short(read):
    dump = process()
    dump.cpu(0, ns=800_000, flags=STARTUP)
    assert warnings(read(dump)) == {
        "no-samples": "no samples: the program used 800 us of CPU and the interval is 4.00 ms; "
                      "run it longer, or raise PROFINJ_HZ"}
    dump.cpu(dump.stack(MAIN), 2)
    assert "only 2 samples" in warnings(read(dump))["few-samples"]


@pytest.mark.parametrize("runnable_ns, codes", [(0, ["mostly-waiting"]), (2000 * MS, [])])
def test_waiting_for_a_cpu_is_not_called_waiting(read, runnable_ns, codes):
    dump = busy()
    dump.now += 2000 * MS
    dump.add(8, 1, 400 * MS, 0, 0, 400 * MS, 0, 5, 100, runnable_ns)
    assert list(warnings(read(dump))) == codes


@pytest.mark.parametrize("preemptions, is_warned", [(3, True), (100, False)])
def test_a_killed_process_that_was_often_preempted_may_not_have_waited(read, preemptions,
                                                                       is_warned):
    dump = busy(end=0)
    dump.now += 2000 * MS
    dump.add(41, 400 * MS, 0, 0, 0, 5, preemptions)
    assert ("mostly-waiting" in warnings(read(dump))) == is_warned


def test_a_real_sleep_gets_the_remedy_in_every_report(build, record):
    recording = record(build("known_costs.c"), "sleep")
    for command in (["report"], ["report", "--by", "line"], ["info"], ["export", "-f", "folded"]):
        result = profinj(*command, recording.path)
        assert "PROFINJ_MODE=wall" in result.stderr and "PROFINJ_HZ" in result.stderr


def test_info_counts_stacks_and_says_where_they_broke(read):
    dump = busy(losses={2: 7})
    dump.cpu(dump.stack(MAIN, BLAS), 20, flags=RECOVERED)
    dump.cpu(dump.stack(TRUNCATED, BLAS, WORK), 5)
    info = read(dump).json("info")
    assert [info["sampling"][f"{kind}_stacks"] for kind in ("whole", "recovered", "truncated")] == [
        100, 20, 5]
    assert info["breaks"] == [{"module": "libblas.so", "samples": 5}]
    assert [(loss["kind"], loss["count"]) for loss in info["dropped"]] == [("allocations", 7)]


def test_wall_time_tells_waiting_from_running_and_is_cut_to_the_window(read):
    dump = busy(modes="wall")
    dump.wait(dump.stack(MAIN, WORK), 1000 * MS, POLL)
    dump.wait(dump.stack(MAIN, WORK), 200 * MS, FUTEX)
    recording = read(dump)
    report = recording.json("report")
    row = report["rows"][0]
    assert (report["metric"], row["function"], row["waiting_in"]) == ("wall", "app+0x20", "poll")
    assert (row["running"], row["waiting"], row["samples"]) == (400 * MS, 1200 * MS, 400)
    assert folded(recording, "wall", "--from", "1s", "--to", "1450ms") == {
        "app+0x10;app+0x20;[waiting: poll]": 400 * MS,
        "app+0x10;app+0x20;[waiting: futex]": 50 * MS}


def test_processes_merge_by_offset_and_spread_over_ranks(read):
    dumps = [busy(pid=9, host="login")]
    for pid, (rank, samples) in enumerate([(0, 10), (1, 20), (2, 50), (1, 10)], 10):
        dump = DumpBuilder(pid=pid, rank=rank, host=f"node{rank // 2}", start=10**18 + pid)
        dump.module("/absent/app", APP * pid, flags=PROGRAM, build_id=b"1")
        dump.cpu(dump.stack(APP * pid + 0x10, APP * pid + 0x20), samples)
        dump.cpu(dump.stack(APP * pid + 0x10, APP * pid + 0x30), 30 if rank == 2 else 0)
        dumps.append(dump)
    recording = read(*dumps)
    rows = recording.functions()

    def spread(function, prefix=""):
        return [rows[function][f"{prefix}rank_{key}"] / (4 * MS) for key in ("min", "mean", "max")]

    assert rows["app+0x20"]["samples"] == 190
    assert (spread("app+0x20"), spread("app+0x30")) == ([10, 30, 50], [0, 10, 30])
    assert spread("app+0x10", "total_") == [10, 40, 80]
    hosts = {row["host"]: row["samples"] for row in recording.report("cpu", "host")["rows"]}
    assert hosts == {"login": 100, "node0": 40, "node1": 80}
    assert [row["rank"] for row in recording.report("cpu", "process")["rows"]] == [None, 2, 1, 0, 1]


def test_a_subscript_operator_is_a_pattern_as_typed(read):
    dump = busy()
    dump.module("/absent/operator[]", 2 * BLAS)
    dump.cpu(dump.stack(MAIN, 2 * BLAS + 0x10), 7)
    assert read(dump).report("cpu", "function", "--focus", "^operator[]")["samples"] == 7


def test_names_stay_text(read):
    name = 'a;b "c"\n\x1b[31m=\udcff'
    dump = DumpBuilder(command=(name, name))
    dump.module(f"/absent/{name}", APP, flags=PROGRAM)
    dump.thread(2, 101, name)
    dump.cpu(dump.stack(MAIN, WORK), 100)
    recording = read(dump)
    assert [len(stack) for stack, _ in recording.stacks()] == [2]
    for command in (["report"], ["info"], ["report", "--by", "thread", "-f", "csv"],
                    ["report", "--by", "process"], ["export", "-f", "folded"]):
        result = profinj(*command, recording.path)
        assert '"c"' in result.stdout
        assert not {"\x1b", "\udcff"} & set(result.stdout + result.stderr)
    assert recording.report("cpu", "thread")["rows"][0]["thread"] == name[:-1] + "\\xff"


def test_a_dump_is_read_while_it_grows_and_after_a_kill(build, tmp_path):
    def report():
        return json.loads(profinj("report", "--format", "json", tmp_path).stdout)

    with subprocess.Popen([build("known_costs.c"), "spin"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE,
                          env=environment(LD_PRELOAD=LIBRARY, PROFINJ_OUT=tmp_path)) as program:
        assert program.stdout.readline() == b"ready\n"
        running = report()
        program.kill()
    killed = report()
    assert "still-running" in [warning["code"] for warning in running["warnings"]]
    assert "no-exit" in [warning["code"] for warning in killed["warnings"]]
    for each in (running, killed):
        assert each["rows"][0]["function"] == "lead"
        assert each["total"] == pytest.approx(200 * MS, rel=0.25)
