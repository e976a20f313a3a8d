"""`record --repeat` and `diff --fail-above`. Exact heap figures make the spread known."""

import json
import statistics

import pytest
from harness import profinj

SOURCE = "call_graph.c"
EXACT = ("--mode", "heap", "--heap", "exact")


@pytest.fixture
def into(tmp_path):
    def record(name, *words, status=0):
        profinj("record", "--out", tmp_path, "--run", name, *words, status=status)
        return tmp_path / name

    return record


def gate(before, after, status, *options):
    return json.loads(profinj("diff", before, after, "--fail-above", "10%", "--format", "json",
                              *options, status=status).stdout)


def warnings(report):
    return {warning["code"]: warning["text"] for warning in report["warnings"]}


def test_repetitions_share_one_run_and_are_averaged(build, into, tmp_path):
    program = build(SOURCE)
    profinj("record", "--out", tmp_path / "unnamed", "--repeat", 3, *EXACT, program, 0, 1)
    (thrice,) = (tmp_path / "unnamed").glob("call_graph*")
    spans = (thrice / "repetitions").read_text()
    profinj("pack", thrice)
    assert (thrice / "repetitions").read_text() == spans
    report = gate(thrice, into("once", *EXACT, program, 0, 1), 0)
    assert (report["before_repetitions"], report["after_repetitions"]) == (3, 1)
    assert all(row["change"] == 0 and not row["significant"] for row in report["rows"])
    assert "mean of 3 repetitions" in profinj("diff", thrice, tmp_path / "once").stdout


def test_one_command_under_one_name_is_repetitions(build, into):
    for _ in range(3):
        before = into("before", *EXACT, "sh", "-c", f"exec {build(SOURCE)} 0 1")
    after = into("after", *EXACT, "sh", "-c", f"exec {build(SOURCE)} 0 2")
    report = gate(before, after, 3, "--focus", "variable")
    assert report["before_repetitions"] == 3 and report["totals"][0]["ratio"] == 1


def test_the_error_comes_from_the_spread(build, into, tmp_path):
    def side(name, factors):
        for factor in factors:
            (tmp_path / "factor").write_text(str(factor))
            run = into(name, *EXACT, "sh", "-c", f"{build(SOURCE)} 0 $(cat {tmp_path}/factor)")
        return run

    before, after = side("before", [1, 3, 5]), side("after", [2, 4, 6])
    report = gate(before, after, 0, "--focus", "variable")
    assert "growth-within-error" in warnings(report)
    t_for_4_degrees = 2.776
    error = t_for_4_degrees * 20000 * statistics.stdev([1, 3, 5]) * (2 / 3) ** 0.5
    for change in report["totals"][0], report["rows"][0]:
        assert change["change"] == 20000 and change["error"] == pytest.approx(error, rel=0.01)


def test_incomplete_runs_are_refused(build, into):
    program = build(SOURCE)
    whole = into("whole", program, 0, 1)
    assert "single-run" in warnings(gate(whole, whole, 0))
    into("steps", program, 0, 2)
    allocate = ["perl", "-e", "@a = map { qq(x$_) } 1..100000"]
    for cause, run in {
            "stopped early": into("cut", "--heap", "exact", "--max-size", "256K", *allocate),
            "killed": into("killed", "sh", "-c", "kill -9 $$", status=None),
            "exit status": into("failed", "false", status=1),
            "commands": into("steps", program, 0, 1)}.items():
        for pair in (whole, run), (run, whole):
            report = gate(*pair, 1)
            assert report["refused"] and cause in warnings(report)["incomplete-run"]
        profinj("diff", whole, run)


def test_repeating_stops_at_a_failure(tmp_path):
    result = profinj("record", "--out", tmp_path, "--repeat", 3, "sh", "-c", "echo ran; exit 4",
                     status=4)
    assert result.stdout == "ran\n" and "repetition 1" in result.stderr
    assert "at least 1" in profinj("record", "--repeat", 0, "true", status=2).stderr
