"""profinj.h, the regions that it marks, and profinj_measure."""

import json
import random
import re
import signal
import statistics
import sys

import pytest
from harness import ROOT, WORKLOADS, need, need_perf, profinj, run

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Werror")
TICK_NS = 10e6  # the longest that a kernel has


@pytest.fixture
def marks(build, record):
    return lambda case, **settings: record(build("measuring/marks.c"), case, **settings)


def regions(recording, *arguments):
    return {row["name"]: row for row in recording.json("regions", *arguments)["rows"]}


def calls(recording, *arguments):
    return {name: row["calls"] for name, row in regions(recording, *arguments).items()}


def warnings(recording, *arguments):
    """All but the one that depends on the machine's load."""
    return [(item["code"], item["text"])
            for item in recording.json("regions", *arguments)["warnings"]
            if item["code"] != "region-preempted"]


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-std=c89 -O0"),
    ("gcc", "-std=c17 -O2 -fno-pie -no-pie"),
    ("gcc", "-O2 -flto -fno-pie -no-pie -fuse-ld=gold"),
    ("clang", "-std=c89 -O2 -fno-pie -no-pie"),
    ("g++", "-xc++ -std=c++98 -O2"),
    ("g++", "-xc++ -std=c++20 -O0 -Wold-style-cast -Wzero-as-null-pointer-constant -no-pie"),
    ("clang++", "-xc++ -std=c++20 -O2 -Wold-style-cast -Wzero-as-null-pointer-constant"),
])
def test_header_needs_no_flag(compiler, flags, record, tmp_path):
    program = tmp_path / "program"
    run([need(compiler), *flags.split(), *STRICT, f"-I{ROOT / 'preload' / 'include'}",
         WORKLOADS / "measuring" / "every_mark.c", "-o", program])
    assert run([program]).stdout == "evaluated 2\nmeasured 0\n"
    recording = record(program)
    assert (recording.stdout, recording.stderr) == ("evaluated 2\nmeasured 1\n", "")
    assert {name: row["parent"] for name, row in regions(recording).items()} == {
        "outer": None, "inner": "outer", "evaluated": "inner", "nothing": "inner"}


@pytest.mark.parametrize("flag", ["-static", "-DPROFINJ_DISABLE"])
def test_marks_can_do_nothing(flag, build, record):
    recording = record(build("measuring/every_mark.c", flag, *STRICT))
    assert recording.stdout == "evaluated 2\nmeasured 0\n"


def test_scope_outlives_its_name_and_ends_at_a_throw(build, record):
    recording = record(build("measuring/scopes.cc"))
    counts = calls(recording)
    assert [counts[f"a name too long for the small buffer {n}"] for n in (0, 1)] == [5, 5]
    assert counts["lambda"] > 1000
    assert recording.stderr == ""


def test_exported_functions_serve_ctypes(record):
    script = ("import ctypes; c = ctypes.CDLL(None)\n"
              "for _ in range(9): c.profinj_begin(b'loop'); c.profinj_end(b'loop')")
    assert calls(record(sys.executable, "-c", script)) == {"loop": 9}


@pytest.mark.analyzer
def test_times_lie_between_the_programs_own_readings(marks):
    recording = marks("timed")
    rows, truth = regions(recording), recording.truth()
    assert rows["timed"]["calls"] == 1001 and rows["timed"]["measurable"]
    for key in ("first_ns", "min_ns", "median_ns", "p99_ns", "total_ns"):
        assert 0.99 * truth[f"inside_{key}"] < rows["timed"][key] < 1.01 * truth[f"outside_{key}"]
    assert rows["empty"]["calls"] == 100000 and not rows["empty"]["measurable"]
    assert 0 <= rows["empty"]["median_ns"] < rows["empty"]["overhead_ns"]
    text = recording.text("regions")
    assert "too small" in text and "An empty region took" in text


def test_first_call_stands_apart_and_its_profile_names_the_cause(marks):
    recording = marks("first")
    step = regions(recording)["step"]
    assert step["calls"] == 1500 and step["first_ns"] > 150e6 > 500 * step["median_ns"]
    assert "--region step --first-call" in recording.text("regions")

    first = recording.functions("cpu", "--region", "step", "--first-call")
    later = recording.functions("cpu", "--region", "step", "--later-calls")
    assert first["build_table"]["total"] == pytest.approx(150e6, abs=2 * TICK_NS)
    assert "look_up" not in first and "build_table" not in later and later["look_up"]["total"] > 0
    assert not [name for name in first | later if "profinj" in name]

    by_region = {row["region"]: row for row in recording.report("cpu", "region")["rows"]}
    (row,) = [row for name, row in by_region.items() if name.endswith("row")]
    assert row["self"] == pytest.approx(150e6, abs=2 * TICK_NS)
    tree = recording.json("regions", "--tree")["rows"]
    assert [(row["name"], row["depth"]) for row in tree[:2]] == [("all", 0), ("step", 1)]
    assert set(regions(recording, "--region", "step")) == {"step", "row", "probe"}


def test_threads_add_up_and_share_their_memory(marks):
    recording = marks("threads")
    assert calls(recording) == {"work": 400005, "main": 1}
    assert recording.dumps()[0].stat().st_size < 1 << 20
    tree = recording.json("regions", "--tree")["rows"]
    assert {(row["parent"], row["calls"]) for row in tree if row["name"] == "work"} == {
        (None, 400000), ("main", 5)}
    assert "region-shared" in dict(warnings(recording, "--thread", "main"))


def test_many_threads_with_regions_leave_room_in_a_small_ring(marks):
    recording = marks("crowd", KEEP="512K")
    assert calls(recording) == dict.fromkeys("abcdefghij", 2000)
    assert "lost-records" not in dict(warnings(recording))


@pytest.mark.analyzer
def test_calls_are_told_apart_by_thread(marks):
    recording = marks("turns")
    for thread, count in [("reader", 6), ("parser-*", 18), ("main", 100)]:
        assert calls(recording, "--thread", thread) == {"work": count}
        assert not warnings(recording, "--thread", thread)
    for option in ("--thread", "--region", "--pid"):
        assert calls(recording, option, "absent") == {}
        assert [code for code, _ in warnings(recording, option, "absent")] == ["no-match"]


def test_fork_counts_each_call_once(marks):
    recording = marks("forks")
    assert calls(recording) == {"step": 123, "around": 1}
    assert calls(recording, "--thread", "main") == calls(recording)
    assert not [code for code, _ in warnings(recording) if code.startswith("region")]
    inside = recording.report("cpu", "function", "--region", "around")["total"]
    assert inside == pytest.approx(60e6, abs=2 * TICK_NS)


@pytest.mark.analyzer
def test_sigkill_loses_no_call(marks):
    recording = marks("killed", status=-signal.SIGKILL)
    rows = regions(recording)
    assert rows["step"]["calls"] == 12345 and rows["step"]["median_ns"] is not None
    assert (rows["open"]["calls"], rows["open"]["median_ns"]) == (0, None)
    assert any(code == "region-unended" and "'open'" in text for code, text in warnings(recording))


@pytest.mark.analyzer
def test_recursion_is_counted_once_in_the_total(marks):
    recording = marks("recursive")
    rows = regions(recording)
    assert calls(recording) == {"odd": 10000, "even": 10000}
    assert 20e6 < rows["even"]["total_ns"] <= rows["odd"]["total_ns"]
    assert rows["odd"]["total_ns"] < 1.01 * recording.truth()["elapsed_ns"]
    assert len(recording.json("regions", "--tree")["rows"]) < 10


@pytest.mark.analyzer
def test_unpaired_marks_get_warnings(marks):
    recording = marks("unpaired")
    assert len(recording.stderr.splitlines()) == 1 and "never begun" in recording.stderr
    assert calls(recording) == {"outer": 1, "abandoned": 0, "[unnamed]": 2, "leaked": 0,
                                "sound": 100000}
    assert {(code, text.split("'")[1]) for code, text in warnings(recording)
            if code.startswith("region")} == {
        ("region-stray-end", "never begun"), ("region-unended", "abandoned"),
        ("region-unended", "leaked")}


@pytest.mark.analyzer
def test_names_are_copied_and_stay_text(marks):
    recording = marks("reused")
    assert calls(recording) == {"item 0": 100, "item 1": 100, "item 2": 100,
                                '\x1b[31m"<b>\\xff,\n': 1}
    assert "\x1b" not in recording.text("regions")


def test_countless_names_take_bounded_space(marks):
    recording = marks("countless")
    report = recording.json("regions")
    assert sum(row["calls"] for row in report["rows"]) == 300000
    assert "region-limit" in [item["code"] for item in report["warnings"]]
    assert recording.dumps()[0].stat().st_size < 8 << 20 and recording.stderr == ""


def test_regions_have_their_allocations_and_faults(marks):
    rows = regions(marks("memory"))
    assert (rows["allocate"]["allocations"], rows["allocate"]["allocated_bytes"]) == (700, 16800)
    assert rows["touch"]["allocations"] == 0
    assert rows["touch"]["faults"] == pytest.approx(20000, rel=0.15)


def test_marks_in_a_signal_handler_do_no_harm(marks):
    recording = marks("signalled")
    assert calls(recording)["step"] == 2000000 and recording.stderr == ""


def test_marks_make_no_system_call(build, record, tmp_path):
    log = tmp_path / "calls"
    recording = record(need("strace"), "-o", log, build("measuring/marks.c"), "timed", HZ=1)
    assert recording.json("regions")["rows"]
    assert len(log.read_text().splitlines()) < 2000  # for 101,001 regions


def test_pause_leaves_out_samples_and_regions(marks):
    recording = marks("paused")
    functions = recording.functions()
    assert "unrecorded" not in functions
    assert functions["recorded"]["total"] == pytest.approx(100e6, abs=2 * TICK_NS)
    assert calls(recording) == {"step": 7}


def test_blocks_of_a_pool_count_as_allocations(marks):
    recording = marks("pooled", HEAP="exact")
    assert recording.functions("alloc")["pool_take"]["self"] == 100 * 40960
    live = recording.functions("live")
    assert (live["pool_take"]["self"], live["pooled"]["self"]) == (25 * 40960, 75 * 40960)


def test_blocks_of_a_pool_own_their_faults(marks):
    need_perf()
    recording = marks("pooled", HEAP="exact", FAULTS="exact")
    assert recording.functions("fault-owners")["pool_take"]["self"] == pytest.approx(1000, abs=5)


@pytest.mark.parametrize("rate", [250, 10000])
def test_measure_resolves_small_functions(rate, build, record):
    recording = record(build("measuring/tiny.c"), HZ=rate)
    rows = recording.json("regions")["rows"]
    assert all(row["kind"] == "measure" and row["spread_ns"] >= 0 for row in rows)

    def medians(name):
        return [row["median_ns"] for row in rows if row["name"] == name]

    assert statistics.median(medians("nothing")) <= 1
    # Neighbours in time are compared, since the processor's speed drifts.
    ratios = [long / short for short, long in zip(medians("1000"), medians("2000"))]
    assert statistics.median(ratios) == pytest.approx(2, rel=0.05)
    allocate, truth = rows[-1], recording.truth()
    assert allocate["calls"] == allocate["allocations"] == truth["calls"]
    assert allocate["median_ns"] == pytest.approx(truth["returned"], abs=0.002)


def test_a_run_without_regions_says_so(record):
    recording = record("true")
    assert recording.json("regions")["rows"] == []
    assert "PROFINJ_BEGIN" in profinj("regions", recording.path).stderr


@pytest.mark.analyzer
def test_damaged_tallies_never_crash_a_command(marks, tmp_path):
    recording = marks("forks", COUNTERS="page-faults", CALLS="repeat,absent")
    original = recording.dumps()[0].read_bytes()
    chunks = [match.start() - 16 for match in re.finditer(b"\xff{4}\0{12}[\x10-\x13]", original)]
    assert chunks
    chance = random.Random(1)
    for _ in range(15):
        damaged = bytearray(original)
        for start in chunks * 12:
            damaged[start + chance.randrange(32, 1500)] = chance.choice((0, 1, 2, 128, 255))
        (tmp_path / "damaged.profinj").write_bytes(damaged)
        for command in (["regions", "--tree"], ["stat"]):
            output = profinj(*command, "-f", "json", tmp_path / "damaged.profinj").stdout
            assert "rows" in json.loads(output)
