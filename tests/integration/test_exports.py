"""Each format is read by the tool that it is for, and must say what `profinj report` says."""

import json
import os
import pty
import re
import subprocess
from xml.etree import ElementTree

import pytest
from export_tools import (SOURCE, WORKER, browse, callgrind_annotate, callgrind_costs, export,
                          firefox_functions, node_package, pprof, pprof_top, record_renamed)
from harness import ANALYZER, line_of, profinj

FORMATS = ["folded", "pprof", "speedscope", "callgrind", "firefox", "svg", "html"]
UNITS = {"cpu": "ns", "alloc": "B", "allocs": "count", "peak": "B", "temp": "count",
         "faults": "count", "fault-owners": "count"}
FUNCTIONS = ["main", "first_phase", "inlined_spin", "second_phase", WORKER]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def phases(build, record):
    return record(build(SOURCE))


def milliseconds(row):
    return [row["total"] / 1e6, row["self"] / 1e6]


def svg_titles(path):
    return [title.text for title in ElementTree.parse(path).iter(f"{SVG}title")]


@pytest.mark.analyzer
def test_pprof_has_every_metric_under_its_own_name(phases):
    path = export(phases, "pprof")
    assert path.read_bytes()[:2] == b"\x1f\x8b"
    for metric, unit in UNITS.items():
        top = pprof_top(path, metric, unit)
        assert sum(flat for flat, _ in top.values()) == phases.report(metric)["total"], metric
    top, rows = pprof_top(path, "cpu", "ns"), phases.functions()
    for name in FUNCTIONS:
        assert top[name] == (rows[name]["self"], rows[name]["total"])


def test_pprof_has_lines_inlining_and_labels(phases):
    path = export(phases, "pprof", "--metric", "alloc")
    assert "Type: alloc\n" in pprof(path, "-top")
    traces = pprof(path, "-traces", "-lines", "-sample_index=cpu")
    assert re.search(rf"inlined_spin \S*:{line_of(SOURCE, 'inlined line')} \(inline\)\n"
                     rf" +first_phase \S*:{line_of(SOURCE, 'inlining line')}\n", traces)
    (worker,) = [row for row in phases.report("cpu", "thread")["rows"] if row["thread"] == "worker"]
    for label in ("thread=^worker$", f"tid={worker['tid']}"):
        top = pprof_top(path, "cpu", "ns", f"-tagfocus={label}")
        assert sum(flat for flat, _ in top.values()) == worker["self"]


@pytest.mark.analyzer
def test_callgrind_annotate_agrees_and_counts_a_recursion_once(phases):
    path = export(phases, "callgrind")
    for metric in UNITS:
        costs = callgrind_costs(path, metric.replace("-", "_"))
        assert costs.pop("PROGRAM TOTALS") == sum(costs.values()) == phases.report(metric)["total"]
    own, inclusive = callgrind_costs(path, "cpu"), callgrind_costs(path, "cpu", "--inclusive=yes")
    rows = phases.functions()
    for name in FUNCTIONS:
        assert (own.get(name, 0), inclusive[name]) == (rows[name]["self"], rows[name]["total"])
    (line,) = [row for row in phases.report("cpu", "line")["rows"]
               if row["line"] == line_of(SOURCE, "second line") and SOURCE in row["file"]]
    listing = callgrind_annotate(path, "--show=cpu")
    assert re.search(rf"^ *{line['self']:,} .*second line", listing, re.M)


@pytest.mark.analyzer
@pytest.mark.parametrize("metric, unit", [("cpu", "nanoseconds"), ("alloc", "bytes")])
def test_speedscope_file_adds_up(phases, metric, unit):
    file = json.loads(export(phases, "speedscope", "--metric", metric).read_text())
    assert {profile["unit"] for profile in file["profiles"]} == {unit}
    assert all(sum(profile["weights"]) == profile["endValue"] for profile in file["profiles"])
    total = sum(profile["endValue"] for profile in file["profiles"])
    assert total == phases.report(metric)["total"]


def test_speedscope_shows_the_totals_of_the_report(phases):
    viewer = node_package("speedscope") / "dist" / "release" / "index.html"
    table = browse("speedscope", viewer, export(phases, "speedscope"))
    rows = phases.functions("cpu", "--thread", "main")
    for name in ("main", "first_phase", "inlined_spin", "second_phase"):
        assert table[name] == pytest.approx(milliseconds(rows[name]), abs=0.006)


@pytest.mark.analyzer
@pytest.mark.parametrize("metric, scale", [("cpu", 1e6), ("alloc", 1)])
def test_firefox_tables_are_whole_and_add_up(phases, metric, scale):
    threads = json.loads(export(phases, "firefox", "--metric", metric).read_text())["threads"]
    total = sum(sum(thread["samples"]["weight"]) for thread in threads) * scale
    assert total == pytest.approx(phases.report(metric)["total"], abs=1)
    for thread in threads:
        for table in ("samples", "stackTable", "frameTable", "funcTable", "resourceTable"):
            lengths = {len(column) for column in thread[table].values() if isinstance(column, list)}
            assert lengths == {thread[table]["length"]}
        prefixes = enumerate(thread["stackTable"]["prefix"])
        assert all(prefix is None or prefix < row for row, prefix in prefixes)
        assert thread["samples"]["time"] == sorted(thread["samples"]["time"])


def test_firefox_profiler_shows_the_totals_of_the_report(phases):
    shown = firefox_functions(export(phases, "firefox"))
    rows = phases.functions("cpu", "--thread", "main")
    for name in ("main", "first_phase", "inlined_spin", "second_phase"):
        assert [shown[name]["totalSamples"], shown[name]["selfSamples"]] == pytest.approx(
            milliseconds(rows[name]), abs=1e-3)


@pytest.mark.analyzer
def test_svg_widths_are_the_shares(phases):
    groups = ElementTree.parse(export(phases, "svg")).findall(f".//{SVG}g[@data-name]")
    widths = {}
    for group in groups:
        widths.setdefault(group.get("data-name"), float(group.find(f"{SVG}rect").get("width")))
    rows, total = phases.functions(), phases.report()["total"]
    for name in FUNCTIONS:
        assert widths[name] / widths["all"] == pytest.approx(rows[name]["total"] / total, abs=1e-5)


def test_svg_zooms_and_searches(phases):
    seen = browse("picture", export(phases, "svg"))
    assert seen["zoomed"] == {"second_phase": pytest.approx(1200), "first_phase": 0}
    share = phases.functions()["second_phase"]["total"] / phases.report()["total"]
    assert seen["found"] == pytest.approx(100 * share, abs=0.06)


@pytest.mark.analyzer
def test_filters_apply_to_every_format_even_when_nothing_is_left(phases):
    for format in FORMATS:
        kept = export(phases, format, "--focus", "second_phase", "--no-source")
        text = pprof(kept, "-top") if format == "pprof" else kept.read_text()
        assert "second_phase" in text and "inlined_spin" not in text, format
        export(phases, format, "--focus", "no such function")
    assert svg_titles(export(phases, "svg", "--focus", "no such function"))[0] == "all (0, 0.0%)"


def test_the_name_of_the_file_implies_the_format(phases, tmp_path):
    starts = {"a.HTML": b"<!DOCTYPE html>", "a.svg": b"<?xml", "a.pb.gz": b"\x1f\x8b"}
    for name, start in starts.items():
        profinj("export", "-o", tmp_path / name, phases.path)
        assert (tmp_path / name).read_bytes().startswith(start)


def test_pprof_is_not_sent_to_a_terminal(tmp_path):
    controller, terminal = pty.openpty()
    result = subprocess.run([ANALYZER, "export", "--format", "pprof", tmp_path], stdout=terminal,
                            stderr=subprocess.PIPE, text=True)
    os.close(terminal)
    os.close(controller)
    assert result.returncode == 2 and "-o profile.pb.gz" in result.stderr


class TestAwkwardNames:
    """Each name is given as the program has it, and as every format must show it."""

    FUNCTION = ("(1) </script><b id=\"x\">]]>&'a;b=c\nfn=d\x1b[31m\udcff\uffff é",
                "(1) </script><b id=\"x\">]]>&'a;b=c\\nfn=d\\x1b[31m\\xff\uffff é")
    FILE = ("</script>\"a;b=c\nd\x1b\udcff.c", "</script>\"a;b=c\\nd\\x1b\\xff.c")
    THREAD = ("</script>\";=\n\x1b\udcff", "</script>\";=\\n\\x1b\\xff")

    @pytest.fixture
    def awkward(self, record, tmp_path):
        return record_renamed(record, tmp_path, function=self.FUNCTION[0], file=self.FILE[0],
                              thread=self.THREAD[0])

    @pytest.mark.analyzer
    def test_stay_text_in_the_files(self, awkward):
        function, file, thread = self.FUNCTION[1], self.FILE[1], self.THREAD[1]
        paths = {format: export(awkward, format) for format in FORMATS}
        for format in set(FORMATS) - {"pprof"}:
            text = paths[format].read_text("utf-8")
            assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", text), format

        assert any(function.replace(";", ":") in stack for stack, _ in awkward.stacks())
        raw = pprof(paths["pprof"], "-raw")
        assert function in raw and file in raw and f"thread:[{thread}]" in raw
        assert f"{file}:{function}" in callgrind_annotate(paths["callgrind"])
        in_xml = function.replace("\uffff", "\\uffff")
        assert any(title.startswith(in_xml) for title in svg_titles(paths["svg"]))

        speedscope = json.loads(paths["speedscope"].read_text())
        (frame,) = [frame for frame in speedscope["shared"]["frames"] if frame["name"] == function]
        assert frame["file"].endswith(file)
        assert any(profile["name"].startswith(thread) for profile in speedscope["profiles"])
        firefox = json.loads(paths["firefox"].read_text())
        (worker,) = [each for each in firefox["threads"] if each["name"] == thread]
        assert function in worker["stringArray"]

    def test_stay_text_in_the_page(self, awkward):
        seen = browse("everyView", export(awkward, "html"))
        assert seen["scripts"] == 2 and seen["injected"] == 0
        for name in (self.FUNCTION[1], self.FILE[1], self.THREAD[1], "</script><!-- <b>bold</b>"):
            assert name in seen["text"]
