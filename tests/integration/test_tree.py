"""`tree` and `callers`. Exact allocations give figures that can be checked to the byte."""

import csv
import io
import re

import pytest
from dump_builder import DumpBuilder
from harness import analyzer_peak_bytes, line_of, profinj, share_tolerance

pytestmark = pytest.mark.analyzer

SOURCE = "call_graph.c"
ALLOC = ("--metric", "alloc")


@pytest.fixture
def graph(build, record):
    return record(build(SOURCE), 0, HEAP="exact")


def paths(tree):
    """Each row, with the names from its root down to it."""
    names = {None: ()}
    for row in tree["rows"]:
        names[row["id"]] = (*names[row["parent"]], row["function"])
        yield names[row["id"]], row


def ending(tree, *names):
    return [row for path, row in paths(tree) if path[-len(names):] == names]


def figures(rows):
    return [(row["function"], row["line"], row["total"]) for row in rows]


def test_rows_are_calls_from_one_line(graph):
    tree = graph.json("tree", *ALLOC)
    (right,) = ending(tree, "main", "right")
    assert (right["total"], right["self"]) == (25000, 15000)
    assert right["line"] == line_of(SOURCE, "main calls right")
    assert right["file"].endswith(SOURCE)
    assert figures(ending(tree, "right", "shared")) == [
        ("shared", line_of(SOURCE, "shared again"), 6000),
        ("shared", line_of(SOURCE, "shared first"), 4000)]
    merged = graph.json("tree", *ALLOC, "--no-lines")
    assert figures(ending(merged, "right", "shared")) == [("shared", None, 10000)]


def test_every_total_is_self_plus_children(graph):
    tree = graph.json("tree", *ALLOC)
    for row in [{"id": None, "self": 0, "total": graph.report("alloc")["total"]}, *tree["rows"]]:
        children = sum(child["total"] for child in tree["rows"] if child["parent"] == row["id"])
        assert row["total"] == row["self"] + children


def test_inverted_tree_starts_at_the_leaves(graph):
    tree = graph.json("tree", *ALLOC, "--inverted")
    assert figures(tree["rows"][:2]) == [
        ("shared", None, 40000), ("left", line_of(SOURCE, "left calls shared"), 30000)]
    roots = {row["function"]: row["total"] for row in tree["rows"] if row["depth"] == 1}
    assert roots == {name: row["self"] for name, row in graph.functions("alloc").items()
                     if row["self"]}


@pytest.mark.parametrize("direction", [(), ("--inverted",)])
def test_recursion_is_folded_and_loses_no_function(graph, direction):
    tree = graph.json("tree", *ALLOC, *direction)
    (descend,) = ending(tree, "descend")
    assert descend["recursive"] and descend["total"] == 7000
    assert [row["total"] for row in ending(tree, "pong")] == [5000]
    assert len(ending(tree, "ping")) == 2
    assert len(ending(graph.json("tree", *ALLOC, *direction, "--no-fold"), "descend")) == 101


@pytest.mark.parametrize("direction", [(), ("--inverted",)])
def test_top_keeps_the_heaviest_rows_of_the_whole_tree(graph, direction):
    def totals(*options):
        rows = graph.json("tree", *ALLOC, *direction, *options)["rows"]
        return sorted((row["total"] for row in rows), reverse=True)

    whole, shallow = totals(), totals("--depth", "3")
    assert min(whole) > 0
    for top in (1, 4, 9):
        assert totals("--top", top) == whole[:top]
        assert totals("--top", top, "--depth", "3") == shallow[:top]


def test_an_inverted_tree_holds_no_node_that_it_does_not_show(tmp_path):
    """Two million nodes would take 128 MB."""
    dump = DumpBuilder()
    dump.module("/absent/app", 1 << 20)
    trunk = dump.stack(*range(1 << 20, (1 << 20) + 200))
    for leaf in range(1000, 11000):
        dump.add(1, leaf, trunk, 1, 2 * ((1 << 20) + leaf))
        dump.cpu(leaf)
    path = dump.write(tmp_path)
    assert "of 2010000 rows" in profinj("tree", "--inverted", path).stdout
    top_down = analyzer_peak_bytes("tree", path)
    assert analyzer_peak_bytes("tree", "--inverted", path) < top_down + 30e6


def test_text_indents_only_where_the_tree_forks(graph):
    text = profinj("tree", *ALLOC, "--focus", "^(left|right)$", graph.path,
                   env={"LC_ALL": "C"}).stdout
    column = text.splitlines()[2].index("Function")
    labels = [re.sub(r" +\S+:\d+$", "", line[column:]) for line in text.splitlines()[3:]]
    assert labels[0] == "_start"
    assert labels[-6:] == ["main", "+ left", "| shared", "` right", "  + shared", "  ` shared"]


def test_options_trim_the_tree(graph):
    whole = graph.json("tree", *ALLOC)
    for options, keeps in [(("--depth", 2), lambda row: row["depth"] <= 2),
                           (("--min-percent", 22), lambda row: row["share"] >= 0.22),
                           (("--min-samples", 2), lambda row: row["samples"] >= 2)]:
        kept = [row for row in whole["rows"] if keeps(row)]
        assert 0 < len(kept) < len(whole["rows"])
        assert figures(graph.json("tree", *ALLOC, *options)["rows"]) == figures(kept)
    depth = ending(whole, "main")[0]["depth"]
    top = graph.json("tree", *ALLOC, "--top", depth + 1)["rows"]
    assert [row["function"] for row in top[-2:]] == ["main", "left"]


def test_thread_is_shown_under_its_creator(graph):
    def worker_path(*options):
        (path,) = [path for path, _ in paths(graph.json("tree", *ALLOC, *options))
                   if path[-1] == "worker"]
        return path

    assert "main" not in worker_path()
    joined = worker_path("--under-creator")
    assert joined.index("main") < joined.index("start_worker") < joined.index("[new thread]")
    assert joined[-len(worker_path()):] == worker_path()


def test_cpu_shares_follow_the_work(build, record):
    run = record(build(SOURCE), 8)
    tree = run.json("tree")
    (left,) = ending(tree, "main", "left")
    assert left["share"] == pytest.approx(0.30, abs=share_tolerance(0.30, tree["samples"]))
    callers = run.json("callers", "shared")
    first = callers["rows"][0]
    assert first["function"] == "left"
    assert first["share"] == pytest.approx(
        0.75, abs=share_tolerance(0.75, callers["subject"]["samples"]))


def test_callers_and_callees_with_their_shares(graph):
    shared = graph.json("callers", "shared", *ALLOC)
    assert [(row["relation"], row["share"]) for row in shared["rows"]] == [
        ("caller", 0.75), ("caller", 0.15), ("caller", 0.1)]
    right = graph.json("callers", "right", *ALLOC)
    assert (right["subject"]["self"], right["subject"]["total"]) == (15000, 25000)
    assert figures(right["rows"]) == [
        ("main", line_of(SOURCE, "main calls right"), 25000),
        ("shared", line_of(SOURCE, "shared again"), 6000),
        ("shared", line_of(SOURCE, "shared first"), 4000)]
    assert re.search(r"Callers\n.*\n +75.0%.* left +call_graph.c:\d+\n",
                     graph.text("callers", "shared", *ALLOC))


def test_recursive_call_counts_once_for_each_sample(graph):
    report = graph.json("callers", "descend", *ALLOC)
    assert report["subject"]["total"] == 7000
    assert [(row["relation"], row["function"], row["total"]) for row in report["rows"]] == [
        ("caller", "descend", 7000), ("caller", "main", 7000), ("callee", "descend", 7000)]


@pytest.mark.parametrize("command", [("tree",), ("callers", "right"), ("annotate", "right")])
def test_csv_has_the_rows_of_json(graph, command):
    rows = list(csv.DictReader(io.StringIO(graph.text(*command, *ALLOC, "--format", "csv"))))
    expected = graph.json(*command, *ALLOC)["rows"]
    assert rows and [list(row) for row in rows] == [list(row) for row in expected]
    assert [int(row["total"]) for row in rows] == [row["total"] for row in expected]


def test_cxx_names_may_be_typed_in_part(build, record):
    run = record(build("namesakes.cc"), HEAP="exact")
    for typed, allocated in [
            ("audio::decode", 1000), ("video::decode(int)", 2000), ("decode(double)", 3000),
            ("scale", 4000), ("video::scale<video::Frame>", 4000), ("Frame::operator()", 5000),
            ("hidden", 6000), (f"decode@namesakes.cc:{line_of('namesakes.cc', '(double)')}", 3000)]:
        assert run.json("callers", typed, *ALLOC)["subject"]["total"] == allocated, typed


def test_unclear_name_lists_the_candidates(build, record):
    run = record(build("namesakes.cc"), HEAP="exact")
    several = profinj("callers", "decode", *ALLOC, run.path, status=2)
    assert several.stdout == ""
    assert re.findall(r"% +'(.*)'", several.stderr) == [
        "video::decode(double)", "video::decode(int)", "audio::decode(int)"]
    slip = profinj("callers", "hiden", *ALLOC, run.path, status=1).stderr
    assert "hidden" in slip and "decode" not in slip
    assert re.search(r"% +main\n", profinj("callers", "zzz", *ALLOC, run.path, status=1).stderr)
    assert "needs the name" in profinj("callers", status=2).stderr


def test_static_functions_of_one_name_are_told_apart(build, record, tmp_path):
    other = tmp_path / "other.c"
    other.write_text('#include "workload.h"\n'
                     "static NOINLINE void shared(void) { KEEP(malloc(777)); }\n"
                     "__attribute__((destructor)) static void end(void) { shared(); }\n")
    run = record(build(SOURCE, other), 0, HEAP="exact")
    listed = re.findall(r"% +(\S+)\n", profinj("callers", "shared", *ALLOC, run.path,
                                               status=2).stderr)
    totals = [run.json("callers", name, *ALLOC)["subject"]["total"] for name in listed]
    assert totals == [40000, 777]


def test_a_sample_at_each_level_of_a_deep_recursion(tmp_path):
    levels = 20000
    dump = DumpBuilder()
    dump.module("/no/such/app", 0x400000, flags=1)
    leaf = dump.stack(0x400100, *[0x400200] * levels)
    for level in range(levels):
        dump.cpu(leaf - level, ns=1000)
    path = dump.write(tmp_path)
    # Spelled out, the stacks have 200 million frames.
    for command in (["tree", "--no-fold", "--depth", "3"],
                    ["export", "--format", "pprof", "-o", tmp_path / "out.pb.gz"]):
        assert analyzer_peak_bytes(*command, path) < 300 << 20
    assert "[skipped]" in profinj("tree", path).stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", ["folded", "speedscope"])
def test_an_export_cuts_stacks_that_would_be_too_many_frames(tmp_path, name):
    dump = DumpBuilder()
    dump.module("/a", 0x400000, flags=1)
    leaf = dump.stack(*[0x400001] * 40000)
    for level in range(900):
        dump.cpu(leaf - level, ns=1000)
    out = tmp_path / "out"
    profinj("export", "--format", name, "-o", out, dump.write(tmp_path))
    text = out.read_bytes()
    assert b"[skipped]" in text and text.count(b";" if name == "folded" else b",") < 1 << 25
