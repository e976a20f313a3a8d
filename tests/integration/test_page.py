"""A headless browser uses the HTML page, which must show what the terminal reports show."""

import json
import random
import re
from decimal import ROUND_HALF_UP, Decimal
from xml.etree import ElementTree

import pytest
from dump_builder import ALLOC, FREE, MS, PROFILER, PROGRAM, DumpBuilder
from export_tools import BROWSERS, SOURCE, WORKER, browse, export
from harness import Recording, line_of, need, profinj

BASE = 0x100000
STACKS_IN_DUMP = 10_000  # the builder writes a single chunk


def share(part, whole):
    """Rounded as JavaScript does, where a tie goes up."""
    return f"{Decimal(100 * part / whole).quantize(Decimal('0.1'), ROUND_HALF_UP)}%"


def shares(report):
    """Each function with its self and total, as the page's table gives them."""
    return {(row["function"], *(share(row[key], report["total"]) for key in ("self", "total")))
            for row in report["rows"]}


def shown_shares(rows):
    return {(row[3], row[0], row[1]) for row in rows}


def page_data(text):
    return json.loads(re.search(r'"application/json">(.*?)</script>', text, re.S)[1])


def place(mark):
    return f"{SOURCE}:{line_of(SOURCE, mark)}"


def synthetic(directory, samples):
    """A run of stacks in one missing module, from pairs of offsets and a number of samples."""
    samples = list(samples)
    for first in range(0, len(samples), STACKS_IN_DUMP):
        dump = DumpBuilder(pid=100 + first)
        dump.module("/gone/app", BASE, build_id=b"same")
        for offsets, count in samples[first:first + STACKS_IN_DUMP]:
            dump.cpu(dump.stack(*(BASE + offset for offset in offsets)), count)
        dump.write(directory / "run")
    return Recording(directory, "", "", 0)


@pytest.mark.parametrize("browser", BROWSERS)
def test_by_mouse(build, record, browser):
    phases = record(build(SOURCE))
    seen = browse("byMouse", export(phases, "html"), browser=browser)
    report = phases.report()
    totals = {name: total for name, _, total in shares(report)}

    value, unit = seen["total"].removeprefix("CPU time: ").split()
    assert float(value) * {"ms": 1e6, "s": 1e9}[unit] == pytest.approx(report["total"], rel=0.005)
    lanes = " ".join(seen["lanes"])
    assert all(name in lanes for name in ("two_phases", "worker", "Heap", "Page faults"))
    assert seen["zoomed"].startswith("first_phase") and totals["first_phase"] in seen["zoomed"]
    assert seen["invertedFirst"] == report["rows"][0]["function"]
    assert seen["found"] == f"1 function, {totals['second_phase']}"
    assert shown_shares(seen["functions"]) == shares(report)
    assert seen["byName"] == sorted(row[3] for row in seen["functions"])

    worker = phases.report("cpu", "function", "--thread", "worker")
    assert shown_shares(seen["inWorker"]) == shares(worker)
    assert WORKER in (row[3] for row in seen["inWorker"])

    assert seen["allocatingLines"][0][3:5] == ["allocate_buffer", place("owner line")]
    assert "malloc(BUFFER_SIZE)" in seen["source"] and "24.0 MiB" in seen["source"]
    assert seen["pairs"][0][1:5] == ["touch_buffer", place("toucher line"),
                                     "allocate_buffer", place("owner line")]


def test_a_dragged_range_is_that_of_from_and_to(tmp_path):
    # Samples end on the buckets' edges, so the window for `report` stops just short of the last.
    run = synthetic(tmp_path / "data",
                    [([0x10, 0x20], 50), ([0x10, 0x30], 50), ([0x10, 0x40], 100)])
    seen = browse("timeRange", export(run, "html"))
    start, end = map(int, re.fullmatch(r"(\d+) ms to (\d+) ms", seen["range"]).groups())
    assert (start, end) == pytest.approx((0.15 * 800, 0.4 * 800), abs=5)
    report = run.report("cpu", "function", "--from", f"{start}ms", "--to", f"{end - 1}ms")
    assert shown_shares(seen["functions"]) == shares(report)
    assert {row["function"] for row in report["rows"]} == {"app+0x10", "app+0x20", "app+0x30"}


def test_by_keyboard_in_light_and_dark(build, record):
    seen = browse("byKeyboard", export(record(build(SOURCE)), "html"))
    brightness = {key: int(re.search(r"\d+", seen[key])[0]) for key in ("light", "dark", "toggled")}
    assert brightness["dark"] < 64 and brightness["light"] == brightness["toggled"] > 192
    assert seen["caller"] == "first_phase" and seen["isZoomed"] == [True, False]
    assert "inlined line" in seen["source"]
    assert (seen["search"], seen["metric"], seen["ranges"]) == ("mid", "alloc", [1, 0])


@pytest.mark.analyzer
def test_no_source_leaves_the_text_out(build, record):
    phases = record(build(SOURCE))
    assert "toucher line" in export(phases, "html").read_text()
    assert "toucher line" not in export(phases, "html", "--no-source").read_text()


def test_an_empty_selection_shows_its_filter_and_warning(build, record):
    path = export(record(build(SOURCE)), "html", "--focus", "absent")
    data = page_data(path.read_text())
    text = browse("everyView", path)["text"]
    assert "filtered by --focus absent" in text and "Nothing in this selection" in text
    assert "Elapsed (not filtered)" in text and "needs -g" not in text
    assert data["warnings"] and all(warning in text for warning in data["warnings"])


def test_a_hundred_thousand_stacks(tmp_path):
    generator = random.Random(1)
    stacks = ([0x10 * (1 + number // 10**digit % 10 + 10 * digit) for digit in range(5)]
              + [0x1000 + 0x10 * int(generator.paretovariate(0.5) % 3000) for _ in range(5)]
              for number in range(100_000))
    run = synthetic(tmp_path / "data", ((stack, 1) for stack in stacks))
    seen = browse("manyStacks", export(run, "html"))
    print(seen["milliseconds"])
    assert seen["total"] == "CPU time: 400 s" and seen["elements"] < 10_000
    assert shown_shares(seen["rows"]) <= shares(run.report())
    assert len(seen["rows"]) == 100


@pytest.mark.parametrize("browser", BROWSERS)
def test_finding_ones_way(tmp_path, browser):
    """app+0x20 runs first and last, app+0x30 in between, and app+0x50 under both."""
    deep = [0x10, 0x40, *range(0x1000, 0x1400, 0x10)]
    run = synthetic(tmp_path / "data", [([0x10, 0x20, 0x50], 60), ([0x10, 0x30, 0x50], 100),
                                        ([0x10, 0x20], 20), (deep, 20)])
    seen = browse("navigation", export(run, "html"), browser=browser)
    assert seen["zoom"] == {"clicked": "app+0x20", "range": "app+0x20", "inverted": "app+0x20",
                            "upright": "app+0x20", "back": "app+0x20"}
    assert "has no cost in this selection" in seen["absent"]
    assert seen["notes"] == [False, True]
    assert seen["reloaded"] == seen["view"] and seen["view"]["search"] == "0x50"
    assert seen["undone"] == seen["view"] | {"search": "", "details": seen["undone"]["details"]}
    assert seen["undoneTwice"]["chips"] == [] != seen["view"]["chips"]
    assert seen["matches"] == ["Total 400 ms (50.0%)", "Total 240 ms (30.0%)",
                               "Total 400 ms (50.0%)"]
    assert seen["deepMatch"] == ["app+0x13f0", True]
    assert seen["callers"] == [["50.0%", "app+0x30"], ["30.0%", "app+0x20"]]
    assert seen["callees"] == [["30.0%", "app+0x50"]]
    assert seen["escaped"] == "all" and seen["damaged"] == "CPU time: 800 ms"
    assert "BODY" not in seen["focus"]


@pytest.mark.parametrize("browser", BROWSERS)
def test_source_lines_and_long_names(build, record, browser):
    recording = record(build("deep_templates.cc"))
    seen = browse("deepSource", export(recording, "html"), browser=browser)
    assert "level line" in seen["source"] and seen["boxAfterClick"] == seen["box"]
    report = recording.report("cpu", "line", "--user-code")
    first = report["rows"][0]
    assert first["line"] == line_of("deep_templates.cc", "library line")
    assert seen["lines"][0][0] == share(first["self"], report["total"])
    assert seen["lines"][0][4] == f"deep_templates.cc:{first['line']}"
    assert "library line" in seen["firstSource"]
    assert "deep_templates" not in seen["withLibraries"][0][4]
    assert seen["cutNames"] == 0 and len(set(seen["names"])) == len(seen["names"])


def test_the_profilers_time_is_not_charged_to_a_line(tmp_path):
    dump = DumpBuilder()
    dump.module("/gone/app", BASE, flags=PROGRAM)
    dump.module("/gone/libprofinj.so", 1 << 30, flags=PROFILER)
    dump.cpu(dump.stack(BASE + 0x10), 75)
    dump.cpu(dump.stack(BASE + 0x10, 1 << 30), 25)
    dump.write(tmp_path / "data" / "run")
    run = Recording(tmp_path / "data", "", "", 0)
    assert shown_shares(browse("lines", export(run, "html"))) == shares(
        run.report("cpu", "line", "--user-code")) == {
            ("app+0x10", "75.0%", "100.0%"), ("[profiler]", "25.0%", "25.0%")}


@pytest.mark.analyzer
def test_allocated_bytes_are_the_exact_count(build, record):
    recording = record(build("wrappers.c", "-O2"), HEAP="1G")
    facts = page_data(export(recording, "html").read_text())["facts"]
    (allocated,) = [fact["value"] for fact in facts if fact["label"] == "Allocated"]
    assert f"Heap    {allocated} in " in recording.text("report")


def test_peak_and_live_in_a_range_are_those_of_from_and_to(tmp_path):
    generator = random.Random(2)
    for pid in (100, 101):
        dump = DumpBuilder(pid=pid, modes="cpu,heap")
        dump.module("/gone/app", BASE, build_id=b"same")
        stacks = [dump.stack(BASE + 0x10, BASE + 0x20 + 0x10 * site) for site in range(6)]
        live = []
        for step in range(1, 3000 if pid == 100 else 1500):
            dump.now = step * MS // 5 + 1  # never on the edge of a bucket
            if live and generator.random() < 0.5:
                dump.heap(FREE, live.pop(generator.randrange(len(live))))
            else:
                live.append(step << 20)
                dump.heap(ALLOC, live[-1], generator.randrange(1, 200_000),
                          generator.choice(stacks))
        dump.write(tmp_path / "data" / "run")
    run = Recording(tmp_path / "data", "", "", 0)
    for options in ((), ("--from", "50ms", "--ignore", "0x30")):
        for seen in browse("heapRanges", export(run, "html", *options)):
            start, end = (text.replace(" ", "") for text in seen["range"].split(" to "))
            report = run.report(seen["metric"], "function", *options[2:], "--from", start,
                                "--to", end)
            assert report["total"] > 0 and shown_shares(seen["functions"]) == shares(report)


def shown_ns(text):
    number, _, unit = text.replace("\xa0", " ").partition(" ")
    return float(number) * {"s": 1e9, "ms": 1e6, "ns": 1}.get(unit, 1e3)


@pytest.mark.parametrize("browser", BROWSERS)
def test_processes_and_waits(build, record, browser):
    script = 'sleep 0.1; "$0" "the costly one"; exec sleep 0.11'
    recording = record("sh", "-c", script, build(SOURCE), MODE="cpu,wall")
    seen = browse("processes", export(recording, "html", "--metric", "cpu"), browser=browser)
    assert "in 3 processes" in seen["facts"] and "in 3 processes" in recording.text("report")
    assert len(seen["rows"]) == 3 and seen["rows"][0][2].endswith("two_phases 'the costly one'")
    assert seen["lanes"][0].startswith("two_phases") and sorted(seen["ownWords"]) == ["0.1", "0.11"]
    pid = re.search(r"\((\d+)\)", seen["rows"][0][1])[1]
    assert shown_shares(seen["functions"]) <= shares(recording.report("cpu", "function",
                                                                      "--pid", pid))
    assert re.fullmatch(r"Wall time: .+; .+ running, .+ waiting", seen["wall"])
    rows = {row[5]: row[3:5] for row in seen["wallRows"]}
    # A sample may fall in the system call that waits, so its running time need not be 0.
    assert any(shown_ns(waiting) >= 90e6 and shown_ns(running) < shown_ns(waiting) / 10
               for running, waiting in rows.values())
    assert rows["inlined_spin"][0] != "0"


def test_a_finding_names_its_threads_and_locks_have_metrics(build, record):
    program = build("locks/contended.c", "-Wl,-z,now")
    recording = record(program, "mutex", "sleeping", MODE="locks,wall")
    seen = browse("locks", export(recording, "html"))
    assert "In thread" in seen["finding"] and seen["chip"] in seen["finding"]
    for metric in ("lock-wait", "lock-holders"):
        assert shown_shares(seen[metric]) == shares(recording.report(metric)) != set()


def test_a_python_line_with_two_functions_counts_a_sample_once(record, tmp_path):
    script = tmp_path / "squares.py"
    script.write_text("print(sum(n * n for n in range(3_000_000)))  # if only\n")
    recording = record(need("/usr/bin/python3"), script)
    seen = browse("markedLine", export(recording, "html"))
    assert seen["comment"] == "# if only"
    report = recording.report("cpu", "file", "--sort", "total")
    row = next(row for row in report["rows"] if row["file"] == str(script))
    assert seen["total"] == share(row["total"], report["total"])


class TestDifferentialFlameGraph:
    @pytest.fixture
    def runs(self, tmp_path):
        """app+0x20 grows, app+0x30 shrinks, and app+0x40 changes by no more than chance."""
        stacks = [[0x10, 0x20], [0x10, 0x30], [0x10, 0x40]]
        return [synthetic(tmp_path / name, zip(stacks, counts)).path
                for name, counts in (("before", (100, 300, 50)), ("after", (400, 100, 52)))]

    @pytest.mark.analyzer
    def test_as_a_picture(self, runs):
        picture = ElementTree.fromstring(profinj("diff", "--format", "svg", *runs).stdout)
        boxes = {box.get("data-name"): box for box in picture.iterfind(".//*[@data-name]")}
        colours = {name: bytes.fromhex(box[1].get("fill")[1:]) for name, box in boxes.items()}
        redness = {name: red - blue for name, (red, _, blue) in colours.items()}
        assert redness["app+0x20"] > 50 and redness["app+0x30"] < -50
        assert abs(redness["app+0x40"]) < 20
        assert boxes["app+0x20"][0].text == "app+0x20 (400 ms → 1.60 s, +300.0%)"
        assert boxes["app+0x40"][0].text.endswith("+4.0%, within sampling error)")

    def test_as_a_page(self, runs, tmp_path):
        path = tmp_path / "diff.html"
        profinj("diff", "--fail-above", "10%", "-o", path, *runs, status=3)
        seen = browse("comparison", path)
        (grown, (red, _, blue)) = seen["after"]
        assert grown.startswith("app+0x20Self 400 ms → 1.60 s+1.20 s (+300.0%) ±179 ms")
        assert red > blue + 50
        (shrunk, (red, _, blue)) = seen["before"]
        assert shrunk.startswith("app+0x30Self 1.20 s → 400 ms") and blue > red + 50
        assert [(row[3], row[6]) for row in seen["changes"][:3]] == [
            ("app+0x20", ""), ("app+0x30", ""), ("app+0x40", "within sampling error")]
        assert seen["changes"][0][0] == seen["changes"][0][4] == "+1.20 s (+300.0%) ±179 ms"
        caller = next(row for row in seen["changes"] if row[3] == "app+0x10")
        assert caller[0] == "0" and caller[4].startswith("+408 ms (+22.7%) ±")

    @pytest.mark.analyzer
    def test_a_page_names_its_runs_and_filter(self, runs):
        data = page_data(profinj("diff", "--format", "html", "--focus", "0x20", *runs).stdout)
        before, after, note = data["commands"]
        assert str(runs[0]) in before and str(runs[1]) in after
        assert note == "filtered by --focus 0x20"
        labels = [fact["label"] for fact in data["facts"]]
        assert labels[0] == "CPU time" and "Elapsed time (not filtered)" in labels
