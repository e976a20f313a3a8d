"""Runs of many processes: the tree, titles, and the trace over time."""

import json

import pytest
from export_tools import export, node_package
from harness import ROOT, need, profinj, run


@pytest.fixture
def watched(build):
    return build("watched.c")


def test_the_tree_of_a_build_keeps_what_tells_compiles_apart(record, tmp_path):
    names = ["alpha", "beta", "gamma"]
    for name in names:
        (tmp_path / f"{name}.c").write_text(f"int {name};\n")
    flags = " ".join(f"-DOPTION_NUMBER_{number}" for number in range(12))
    script = "".join(f"{need('gcc')} {flags} -c {name}.c; " for name in names) + "true"
    recording = record("sh", "-c", script)
    rows = recording.json("processes")["rows"]
    assert [(row["depth"], row["program"]) for row in rows if row["depth"] != 1][1::2] == \
        [(2, "cc1")] * 3
    assert len({row["pid"] for row in rows}) == len(rows) == 10
    facts = recording.json("info")["processes"]
    assert rows[0]["total_cpu_ns"] == sum(row["cpu_ns"] for row in rows) == \
        sum(image["user_ns"] + image["kernel_ns"] for image in facts)

    lines = profinj("processes", recording.path, env={"COLUMNS": 80}).stdout.splitlines()
    assert max(map(len, lines)) <= 80
    compiles = [line for line in lines if " cc1 " in line]
    assert [f"{name}.c" in line for name, line in zip(names, compiles)] == [True] * 3
    assert [row["depth"] for row in recording.json("processes", "--top", 2)["rows"]] == [0, 1]


@pytest.mark.parametrize("settings", [{}, {"KEEP": "1MB"}])
def test_a_process_is_shown_by_its_title(record, watched, settings):
    recording = record(watched, "titles", "x" * 64, **settings)
    assert [row["title"] for row in recording.json("processes")["rows"]] == [
        None, "db: app shop 10.0.0.1(4001) idle", "db: app shop [local] SELECT",
        "db: writer\033[31m"]
    assert "\033" not in recording.text("processes")
    rows = {row["program"]: row["self"] for row in recording.report("cpu", "program")["rows"]}
    assert set(rows) == {"watched", "db: app shop", "db: writer\033[31m"}
    assert rows["db: app shop"] >= 120e6
    assert len(recording.report("cpu", "process", "--pid", "db: app shop")["rows"]) == 2


def test_chrome_reads_regions_and_waits(record, watched):
    node_package("@paulirish/trace_engine")
    recording = record(watched, "steps", MODE="cpu,wall")
    reader = ROOT / "tests" / "browser" / "trace_reader.mjs"
    (thread,) = json.loads(run(["node", reader, export(recording, "chrome")]).stdout)
    (process,) = thread["inside"]
    assert (thread["name"], process["name"], process["kind"]) == ("watched", "watched", "process")

    def leaves(item, path=()):
        if item["kind"] in ("cpu", "wait"):
            yield path, item
        for inner in item["inside"]:
            yield from leaves(inner, path + (item["name"],) * (item["kind"] == "region"))

    for region, kind, metric in ("compute", "cpu", "cpu"), ("rest", "wait", "wall"):
        items = [item for path, item in leaves(process)
                 if path == ("outer", region) and item["kind"] == kind]
        total = recording.report(metric, "function", "--region", region)["total"]
        # The edges of a region are known only to a sample.
        assert sum(item["us"] for item in items) * 1000 == pytest.approx(total, rel=0.1)
    assert "[waiting: clock_nanosleep]" in {item["name"] for item in items}
