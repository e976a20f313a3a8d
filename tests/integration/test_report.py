"""The formats, groupings and filters of `report`, `info` and the folded export, on one real run."""

import csv
import io
import os
import pty
import subprocess

import pytest
from harness import ANALYZER, LIBRARY, Recording, environment, line_of, profinj, run

pytestmark = pytest.mark.analyzer

KEYS = ["function", "line", "file", "module", "thread", "process", "host", "region"]


@pytest.fixture(scope="module")
def team(build, tmp_path_factory):
    """The main thread spins for 200 ms in `lead`, and a second for 300 ms under `recurse`."""
    out = tmp_path_factory.mktemp("team")
    result = run([build("known_costs.c"), "team"],
                 env={"LD_PRELOAD": LIBRARY, "PROFINJ_OUT": out, "PROFINJ_HEAP": "exact"})
    return Recording(out, result.stdout, result.stderr, result.returncode)


def on_terminal(*arguments, **variables):
    """What a command writes to a terminal."""
    ours, theirs = pty.openpty()
    settings = environment(TERM="xterm", NO_COLOR="") | variables
    with subprocess.Popen([ANALYZER, *arguments], stdout=theirs, stderr=subprocess.DEVNULL,
                          env=settings):
        os.close(theirs)
        output = b""
        with pytest.raises(OSError):
            while True:
                output += os.read(ours, 4096)
    os.close(ours)
    return output.decode()


@pytest.mark.parametrize("metric", ["cpu", "alloc", "allocs", "faults"])
def test_every_grouping_adds_up_to_the_same_total(team, metric):
    total = sum(weight for _, weight in team.stacks(metric))
    assert total > 0
    for key in KEYS:
        report = team.report(metric, key)
        assert (report["metric"], report["total"]) == (metric, total)
        assert sum(row["self"] for row in report["rows"]) == total
        assert sum(row["samples"] for row in report["rows"]) == report["samples"]
        assert all(row["self"] <= row["total"] <= total and key in row for row in report["rows"])


def test_csv_has_the_rows_of_json(team):
    rows = team.report()["rows"]
    assert {"function", "module", "file", "line", "self", "total", "samples"} < set(rows[0])
    assert rows[0]["calls"] is None
    table = csv.DictReader(io.StringIO(team.text("report", "--format", "csv")))
    assert list(table) == [{key: "" if value is None else str(value) for key, value in row.items()}
                           for row in rows]


def test_a_recursive_function_counts_once_for_each_sample(team):
    rows = team.functions()
    assert rows["recurse"]["total"] == sum(
        weight for stack, weight in team.stacks() if "recurse" in stack)
    assert rows["recurse"]["total"] == pytest.approx(team.truth()["worker"], rel=0.1)
    assert max(stack.count("recurse") for stack, _ in team.stacks()) == 6


def test_filters_keep_what_they_name(team):
    def total(*options):
        return team.report("cpu", "function", *options)["total"]

    threads = {row["thread"]: row for row in team.report("cpu", "thread")["rows"]}
    worker, main = threads["worker-1"], threads["known_costs"]
    assert total("--thread", "work*") == total("--thread", worker["tid"]) == worker["self"]
    assert total("--thread", "main") == main["self"]
    assert total("--thread", "main", "--thread", "worker-1") == main["self"] + worker["self"]
    assert total("--pid", main["pid"]) == total("--pid", "known_costs") == total()
    assert total("--focus", "^rec") == team.functions()["recurse"]["total"]
    assert total("--focus", "^rec") + total("--ignore", "^rec") == total()
    assert total("--focus", "worker", "--ignore", "recurse|lead") < 0.1 * total()


def test_a_filter_that_leaves_nothing_says_so(team):
    for option in (["--focus", "absent"], ["--pid", "absent"], ["--thread", "absent"],
                   ["--region", "absent"], ["--from", "10m"]):
        report = team.report("cpu", "function", *option)
        assert (report["total"], report["rows"]) == (0, [])
        assert [warning["code"] for warning in report["warnings"]] == ["no-match"]


def test_rows_are_sorted_and_trimmed(team):
    def names(*options):
        return [row["function"] for row in team.report("cpu", "function", *options)["rows"]]

    assert names("--top", "2") == names("--min-percent", "20") == ["recurse", "lead"]
    assert names("--min-samples", "20") == ["recurse", "lead"]
    totals = [row["total"] for row in team.report("cpu", "function", "--sort", "total")["rows"]]
    assert totals == sorted(totals, reverse=True)
    assert "worker" in names("--sort", "total", "--min-percent", "50")


def test_text_has_the_figures_and_fits_the_terminal(team):
    lines = team.text("report", "--by", "function").splitlines()
    assert lines[2].split()[:7] == ["Self%", "Error", "Self", "Sum%", "Total%", "Total", "Samples"]
    assert " ms " in lines[3] and "recurse" in lines[3] and "\x1b" not in "".join(lines)
    for options in ([], ["--by", "line"], ["--by", "process"]):
        narrow = on_terminal("report", *options, team.path, COLUMNS="60", NO_COLOR="1")
        assert "\x1b" not in narrow and max(map(len, narrow.splitlines())) <= 60
    assert "\x1b[" in on_terminal("report", team.path)


def test_the_overview_is_one_screen(team):
    overview = team.text("report")
    assert len(overview.splitlines()) <= 30
    assert overview.splitlines()[0].endswith("known_costs team")
    for word in ("elapsed", "user", "kernel", "2 threads", "Heap", "page faults", "recurse"):
        assert word in overview


def test_info_has_each_threads_true_time_and_its_samples(team):
    info = team.json("info")
    worker, main = info["threads"]
    assert (worker["thread"], main["tid"]) == ("worker-1", info["processes"][0]["pid"])
    assert worker["cpu_ns"] == pytest.approx(team.truth()["worker"], rel=0.02)
    assert worker["expected_samples"] == pytest.approx(worker["cpu_ns"] / 4e6, abs=1)
    assert worker["samples"] == team.report("cpu", "thread", "--thread", "worker-1")["samples"]
    assert f"known_costs.c:{line_of('known_costs.c', 'creating line')}" in worker["created_by"]
    assert info["settings"]["HEAP"] == "exact" and info["dropped"] == []
    assert {"module": "known_costs", "detail": "lines"}.items() < next(
        module for module in info["modules"] if module["module"] == "known_costs").items()
    assert "worker-1" in team.text("info")


@pytest.mark.parametrize("options, status, words", [
    (["--metric", "wall"], 1, "PROFINJ_MODE=wall"),
    (["--metric", "event"], 1, "PROFINJ_EVENT"),
    (["--focus", "("], 2, "regular expression"),
    (["--from", "2s", "--to", "1s"], 2, "--to"),
])
def test_what_cannot_be_answered_is_refused(team, options, status, words):
    result = profinj("report", *options, team.path, status=status)
    assert result.stdout == "" and words in result.stderr
