"""`diff`. Workloads spin by their own clock, so a loaded machine does not change their totals."""

import json
import re

import pytest
from dump_builder import DumpBuilder
from harness import WORKLOADS, profinj

SOURCE = "call_graph.c"
EXACT = {"HEAP": "exact", "MODE": "heap"}


def diff(before, after, *options, status=0):
    return json.loads(profinj("diff", before.path, after.path, "--format", "json", *options,
                              status=status).stdout)


def changes(report, key="function"):
    return {row[key]: row["change"] for row in report["rows"] if row["change"]}


def test_same_program_passes_and_doubled_function_fails_first(build, record):
    """`variable` is a third of the run."""
    program = build(SOURCE)
    first, second, doubled = (record(program, 10, factor) for factor in (2, 2, 4))
    same = diff(first, second, "--fail-above", "10%")
    assert not same["failed"]
    significant = {row["function"]: row["significant"] for row in same["rows"]}
    assert not any(significant[name] for name in ("shared", "right", "variable"))
    assert not significant.get("[startup]")
    assert re.search(r" ~ +variable ", profinj("diff", first.path, second.path).stdout)

    worse = diff(first, doubled, "--fail-above", "10%", status=3)
    top = worse["rows"][0]
    assert worse["failed"] and top["function"] == "variable" and top["significant"]
    assert top["change"] == pytest.approx(400e6, abs=top["error"])
    totals = {total["name"]: total for total in worse["totals"]}
    assert list(totals) == ["cpu", "elapsed", "user", "kernel", "page-faults", "peak",
                            "peak-resident"]
    assert totals["cpu"]["after"] == doubled.report()["total"]
    assert totals["user"]["change"] + totals["kernel"]["change"] == pytest.approx(400e6, rel=0.1)
    assert not diff(doubled, first, "--fail-above", "10%")["failed"]
    assert not diff(first, doubled, "--fail-above", "50%")["failed"]


@pytest.mark.analyzer
def test_growth_within_sampling_error_passes_with_a_warning(build, record):
    program = build(SOURCE)
    report = diff(record(program, 2, 1), record(program, 2, 2), "--fail-above", "1%")
    assert "growth-within-error" in [warning["code"] for warning in report["warnings"]]


@pytest.mark.analyzer
def test_exact_figures_have_no_error(build, record):
    before, after = (record(build(SOURCE), 0, factor, **EXACT) for factor in (1, 2))
    report = diff(before, after)
    assert report["metric"] == "alloc" and changes(report) == {"variable": 20000}
    assert {key: report["rows"][0][key] for key in ("ratio", "error", "significant")} == {
        "ratio": 1, "error": 0, "significant": True}
    assert changes(diff(before, after, "--sort", "total"))["main"] == 20000
    assert changes(diff(before, after, "--ignore", "variable")) == {}
    growth = 100 * 20000 / before.report("alloc")["total"]
    assert not diff(before, after, "--fail-above", growth + 0.01)["failed"]
    failed = profinj("diff", before.path, after.path, "--fail-above", growth - 0.01, status=3)
    assert "alloc grew by more than" in failed.stderr
    assert failed.stdout.index("Elapsed time") < failed.stdout.index("variable")


@pytest.mark.analyzer
@pytest.mark.parametrize("by", ["function", "line", "module", "thread", "host", "region"])
def test_rows_are_matched_across_a_rebuild_under_other_names(build, record, tmp_path, by):
    edited = tmp_path / "edited.c"
    edited.write_text("\n" * 7 + (WORKLOADS / SOURCE).read_text().replace("20 *", "50 *"))
    before, after = record(build(SOURCE), 0, **EXACT), record(build(edited, "-O1"), 0, **EXACT)
    rows = diff(before, after, "--by", by)["rows"]
    assert [row["change"] for row in rows if row["change"]] == [30000]
    assert rows[0]["before"] >= 20000


@pytest.mark.analyzer
def test_new_and_gone_functions(build, record):
    before = record(build(SOURCE), 0, **EXACT)
    after = record(build(SOURCE, "-Dvariable=renamed"), 0, **EXACT)
    report = diff(before, after)
    assert changes(report) == {"variable": -20000, "renamed": 20000}
    assert {row["ratio"] for row in report["rows"][:2]} == {-1, None}
    assert re.search(r" new +renamed ", profinj("diff", before.path, after.path).stdout)


@pytest.mark.analyzer
def test_offsets_of_stripped_builds_are_compared_only_within_one_build(build, record, cache):
    before = record(build(SOURCE, "-s"), 0, 1, **EXACT)
    (name,) = changes(diff(before, record(build(SOURCE, "-s"), 0, 2, **EXACT)))
    assert name.startswith("call_graph+0x")
    assert changes(diff(before, record(build(SOURCE, "-s", "-O1"), 0, 2, **EXACT))) == {
        "[unnamed code in call_graph]": 20000}


@pytest.mark.analyzer
def test_unusable_pairs(build, record):
    heap, cpu = record(build(SOURCE), 0, **EXACT), record(build(SOURCE), 0, MODE="cpu")
    assert "two runs" in profinj("diff", heap.path, status=2).stderr
    assert "alloc" in profinj("diff", heap.path, cpu.path, status=1).stderr
    assert "missing" in profinj("diff", heap.path, "missing", status=1).stderr
    assert "both paths lead to" in profinj("diff", heap.path, heap.path).stderr
    assert "percentage" in profinj("diff", "a", "b", "--fail-above", "much", status=2).stderr


def test_a_warning_about_both_runs_is_given_once(tmp_path):
    paths = [DumpBuilder(start=start, end=0).write(tmp_path / str(start)) for start in (1, 2)]
    warnings = json.loads(profinj("diff", *paths, "--format", "json").stdout)["warnings"]
    (text,) = [warning["text"] for warning in warnings if warning["code"] == "no-samples"]
    assert text.startswith("both runs: ")
