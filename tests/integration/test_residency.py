"""Mapped and untouched bytes, the resident peak, and the timeline."""

import csv
import io

import pytest

MIB = 1 << 20


@pytest.fixture
def pages(build):
    return build("memory_pages.c")


def self_values(recording, metric):
    return {name: row["self"] for name, row in recording.functions(metric).items() if row["self"]}


@pytest.mark.analyzer
def test_every_way_to_map_and_unmap(pages, record):
    recording = record(pages, "mappings")
    mapped = {"map_whole": 16, "map_over": 4, "map_64": 2, "map_again": 1, "map_small": 1,
              "map_larger": 6, "move_break": 3, "reserve": 64}
    assert self_values(recording, "mapped") == {name: size * MIB for name, size in mapped.items()}
    sizes = {row["function"]: row["typical_size"] for row in recording.json("memory")["rows"]}
    assert sizes["map_whole"] == 16 * MIB
    untouched = {"map_whole": 12, "map_over": 1, "map_64": 2, "map_again": 1, "map_small": 1,
                 "map_larger": 1, "move_break": 1}
    assert self_values(recording, "untouched") == pytest.approx(
        {name: size * MIB for name, size in untouched.items()}, rel=0.01)


@pytest.mark.parametrize("case, settings", [
    ("one-round", {}), ("one-round", {"PERF": "off"}),
    ("one-round", {"HEAP": "exact", "MODE": "heap"}), ("huge-pages", {})])
def test_untouched_bytes_of_a_freed_block_and_a_live_mapping(pages, record, case, settings):
    untouched = self_values(record(pages, case, **settings), "untouched")
    # The last huge page may reach past what was touched.
    slack = 2 * MIB if case == "huge-pages" else 8192
    assert untouched["make_grid"] == pytest.approx(60 * MIB, abs=slack)
    assert untouched["make_index"] == 80 * MIB


def test_untouched_bytes_of_vast_mappings(pages, record):
    untouched = self_values(record(pages, "vast-mappings"), "untouched")
    assert untouched == {"make_vast": 3060 * MIB, "make_vast_shared": 3060 * MIB}


def test_a_killed_process_keeps_its_last_survey(pages, record):
    report = record(pages, "killed", status=-9).json("memory")
    assert report["rows"][0]["untouched"] == pytest.approx(120 * MIB, rel=0.02)
    assert "stale-untouched" in {warning["code"] for warning in report["warnings"]}


def test_what_is_touched_after_recording_stops_is_no_finding(build, record):
    program = build("late_touch.c")
    stopped = record(program, HEAP="exact", MAX_SIZE="64K")
    assert "stale-untouched" in {each["code"] for each in stopped.report("untouched")["warnings"]}
    assert "untouched" not in {each["kind"] for each in stopped.json("diagnose")["findings"]}
    whole = record(program).report("untouched")
    assert whole["total"] < MIB and whole["warnings"] == []


@pytest.mark.parametrize("case", ["scratch", "scratch-in-threads"])
def test_untouched_bytes_of_more_mappings_than_are_watched(pages, record, case):
    row = record(pages, case).functions("untouched")["make_scratch"]
    assert row["samples"] < 2000
    assert row["self"] == pytest.approx(3000 * 48 * 4096, rel=0.001)


@pytest.mark.analyzer
@pytest.mark.parametrize("heap", ["64K", "exact"])
def test_the_parts_add_up_to_the_resident_peak(pages, record, heap):
    recording = record(pages, "resident-peak", HEAP=heap)
    resident = recording.json("memory")["resident"]
    parts = resident["parts"]
    assert sum(parts.values()) == resident["peak"]
    # 250 samples stand for the 16 MB of small blocks: 4.5 standard errors are 4.5 MB.
    assert parts["heap_in_use"] == pytest.approx(120 * MIB + 16384 * 1000, abs=5 * MIB)
    assert parts["heap_in_use"] + parts["held_by_allocator"] == pytest.approx(
        120 * MIB + 65536 * 1008, abs=MIB)
    assert parts["mappings"] == 80 * MIB
    assert parts["stacks"] == pytest.approx(4 * MIB, rel=0.1)
    assert parts["static_data"] == pytest.approx(16.5 * MIB, rel=0.01)
    assert 0 < parts["files"] + parts["rest"] < 16 * MIB
    assert "held by the allocator" in recording.text("memory")


def test_the_last_small_rise_to_the_peak_has_its_owner(pages, record):
    parts = record(pages, "late-rise").json("memory")["resident"]["parts"]
    assert parts["heap_in_use"] == pytest.approx(240 * MIB, abs=MIB / 8)


@pytest.fixture
def server(build, record):
    return record(build("memory_heap.c", "-fno-builtin"), "server")


def within_step(server, step):
    """A time at which the heap holds 20 MiB and one more for each step, however late that ran."""
    return server.truth()[f"step_{step}"] + 15e6


@pytest.mark.analyzer
def test_the_timeline_adds_up_and_shows_a_leak(server):
    rows = server.json("timeline")["rows"]
    assert all(a["end_ns"] == b["start_ns"] for a, b in zip(rows, rows[1:]))
    assert sum(row["cpu_ns"] for row in rows) == pytest.approx(server.truth()["cpu_ns"], rel=0.03)
    for key, metric in [("cpu_ns", "cpu"), ("faults", "faults")]:
        assert sum(row[key] for row in rows) == server.report(metric)["total"]
    steps = [next(row for row in rows if row["end_ns"] > within_step(server, step))
             for step in range(11)]
    # One sample of a small block, which the program's output may cause, stands for 512 KB.
    assert [row["heap"] // MIB for row in steps] == list(range(20, 31))
    assert max(row["heap"] for row in rows) // MIB == 30
    assert rows[-1]["resident"] - steps[0]["resident"] > 8 * MIB

    table = list(csv.DictReader(io.StringIO(server.text("timeline", "--format", "csv"))))
    assert [int(row["heap"]) for row in table] == [row["heap"] for row in rows]
    assert len(server.json("timeline", "--points", 5)["rows"]) == 5
    text = server.text("timeline")
    assert all(title in text for title in ["CPU", "Heap", "Resident memory", "Page faults"])


@pytest.mark.parametrize("window", [[], ["--from", "50ms", "--to", "150ms"]])
def test_a_process_is_resident_before_its_first_sample(record, window):
    rows = record("sleep", "0.3").json("timeline", *window)["rows"]
    assert len(rows) > 5 and min(row["resident"] for row in rows) > MIB / 4


@pytest.mark.analyzer
def test_a_window_shows_what_grew_in_it(server):
    start, end = (f"{within_step(server, step) / 1e6}ms" for step in (3, 7))
    window = ["--from", start, "--to", end]
    sites = server.json("memory", *window)["rows"]
    assert [(site["function"], site["growth"], site["alloc"], site["live"], site["peak"])
            for site in sites] == [("slow_leak", 4 * MIB, 4 * MIB, 4 * MIB, 7 * MIB),
                                   ("steady_cache", 0, 8 * MIB, 8 * MIB, 20 * MIB)]
    assert server.functions("live", *window[2:])["slow_leak"]["self"] == 7 * MIB
    steps = server.json("timeline", *window)["rows"]
    assert (steps[0]["heap"], steps[-1]["heap"]) == (23 * MIB, 27 * MIB)
    leak_alone = server.json("timeline", "--focus", "slow_leak")["rows"]
    assert leak_alone[-1]["heap"] == 10 * MIB
