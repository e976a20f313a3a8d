"""Who touched a page and who owns it, against programs that count their own faults."""

from collections import Counter

import pytest
from harness import line_of, need_perf

MIB = 1 << 20
PAGE = 4096
# What a workload may take outside the statement that it counts.
SET_UP_FAULTS = 150
# By default, a thread that maps nothing large has no addresses for the faults of its first tick.
FIXED_PERIOD = 100
METHODS = [("on", 0.15), ("off", 0.25)]


@pytest.fixture
def pages(build):
    return build("memory_pages.c")


def require_perf(recording):
    need_perf()
    return recording.json("faults")


def faults_taken(recording):
    """The workload's own counts, added up over its rounds."""
    counts = Counter()
    for name, count in (line.split() for line in recording.stdout.splitlines()):
        counts[name] += int(count)
    return counts


def total_of(report, key, name, figure="faults"):
    return sum(row[figure] for row in report["rows"] if row[key] == name)


@pytest.mark.analyzer
@pytest.mark.parametrize("perf, tolerance", METHODS)
def test_one_function_allocates_and_others_touch(pages, record, perf, tolerance):
    recording = record(pages, "pairs", PERF=perf)
    report = require_perf(recording)
    truth = faults_taken(recording)
    touchers, owners = recording.functions("faults"), recording.functions("fault-owners")
    for name, faults in truth.items():
        assert touchers[name]["self"] == pytest.approx(faults, rel=tolerance)
    assert owners["make_grid"]["self"] == pytest.approx(
        truth["fill_grid"] + truth["extend_grid"], rel=tolerance)
    assert owners["make_index"]["self"] == pytest.approx(truth["fill_index"], rel=tolerance)

    assert {(row["function"], row["owner_function"]) for row in report["rows"][:3]} == {
        ("fill_grid", "make_grid"), ("fill_index", "make_index"), ("extend_grid", "make_grid")}
    top = report["rows"][0]
    assert (top["line"], top["owner_line"]) == (
        line_of("memory_pages.c", "fills the grid"), line_of("memory_pages.c", "SITE(make_grid"))
    assert report["method"] == {"on": "perf", "off": "counted"}[perf]
    assert (top["inferred"] > top["faults"] / 2) == (perf == "off")
    assert report["total"] == recording.report("faults")["total"]
    assert report["total"] == recording.report("fault-owners")["total"]
    assert ("getrusage" in recording.text("faults")) == (perf == "off")


@pytest.mark.parametrize("perf, tolerance", METHODS)
def test_faults_inside_system_calls_have_an_owner(pages, record, perf, tolerance):
    recording = record(pages, "system-calls", PERF=perf)
    report = recording.json("faults", "--user-code")
    truth = faults_taken(recording)
    assert report["total"] == pytest.approx(truth["total"], rel=0.02)
    for key, name in [("function", "read_into"), ("owner_function", "make_grid")]:
        assert total_of(report, key, name) == pytest.approx(truth["read_into"], rel=tolerance)


def test_a_mapping_owns_the_faults_that_populate_it(pages, record):
    recording = record(pages, "populated")
    owned = total_of(recording.json("faults", "--user-code"), "owner_function", "make_populated")
    assert owned == pytest.approx(faults_taken(recording)["make_populated"], rel=0.15)


@pytest.mark.parametrize("perf, tolerance", METHODS)
def test_huge_pages_do_not_inflate_their_owner(pages, record, perf, tolerance):
    recording = record(pages, "huge-pages", PERF=perf)
    truth = faults_taken(recording)
    if truth["grid"] > 2000:
        pytest.skip("the kernel gave no huge pages")
    owners = recording.functions("fault-owners")
    assert owners["make_index"]["self"] == pytest.approx(truth["index"], rel=tolerance)
    assert owners.get("make_grid", {"self": 0})["self"] < tolerance * truth["index"]


@pytest.mark.parametrize("perf, tolerance", METHODS)
def test_a_site_with_thousands_of_mappings(pages, record, perf, tolerance):
    owners = record(pages, "scratch", PERF=perf).functions("fault-owners")
    assert owners["make_scratch"]["self"] == pytest.approx(3000 * 16, rel=tolerance)


@pytest.mark.analyzer
def test_stacks_files_and_data_are_named(pages, record, tmp_path):
    report = require_perf(record(pages, "other-owners", FAULTS="exact"))
    for key, name, size in [("owner_function", "[thread stack]", 4 * MIB),
                            ("owner_function", "[data of memory_pages]", 16 * MIB),
                            ("owner_detail", "[variable big_table]", 16 * MIB),
                            ("owner_function", "map_file", 8 * MIB),
                            ("owner_detail", f"[file {tmp_path.resolve()}/table.bin]", 8 * MIB)]:
        assert total_of(report, key, name) == pytest.approx(size / PAGE, rel=0.02), name


@pytest.mark.analyzer
@pytest.mark.parametrize("heap", ["512K", "exact"])
def test_a_small_block_s_owner_is_inferred_only_under_sampling(pages, record, heap):
    report = require_perf(record(pages, "small-blocks", HEAP=heap, FAULTS=FIXED_PERIOD))
    assert total_of(report, "owner_function", "make_row") == pytest.approx(20000, rel=0.15)
    top = report["rows"][0]
    assert (top["function"], top["owner_function"]) == ("fill_rows", "make_row")
    assert (top["inferred"] > top["faults"] / 2) == (heap != "exact")


@pytest.mark.analyzer
def test_without_perf_small_blocks_are_inferred_from_the_time(pages, record):
    report = record(pages, "unwatched-blocks", PERF="off", HEAP="exact").json("faults")
    assert total_of(report, "owner_function", "make_buffer") == pytest.approx(90000, rel=0.25)
    assert total_of(report, "owner_function", "make_buffer", "inferred") > 0


def test_without_perf_a_file_is_inferred_from_the_time(pages, record):
    recording = record(pages, "shared-file", PERF="off")
    assert total_of(recording.json("faults"), "owner_function", "map_file", "minor") == (
        pytest.approx(faults_taken(recording)["file"], rel=0.25, abs=SET_UP_FAULTS))


@pytest.mark.parametrize("case, count, owner", [
    ("shared-file", "file", "map_file"), ("static-data", "data", "[data of memory_pages]")])
def test_a_run_that_ends_before_its_first_sample_has_owners(pages, record, case, count, owner):
    recording = record(pages, case, PERF="off", HZ=1)
    assert total_of(recording.json("faults"), "owner_function", owner, "minor") == (
        pytest.approx(faults_taken(recording)[count], abs=SET_UP_FAULTS))


@pytest.mark.analyzer
def test_an_address_belongs_to_the_mapping_that_held_it_then(pages, record):
    report = require_perf(record(pages, "mappings", FAULTS="exact"))
    for name, size in {"map_whole": 4, "map_over": 3, "map_larger": 5, "move_break": 2}.items():
        assert total_of(report, "owner_function", name) == pytest.approx(size * MIB / PAGE, abs=2)


@pytest.mark.analyzer
def test_a_child_s_faults_in_an_inherited_block_go_to_its_site(pages, record):
    recording = record(pages, "copy-on-write", FAULTS=FIXED_PERIOD)
    require_perf(recording)
    truth = faults_taken(recording)
    owners = recording.functions("fault-owners")
    assert owners["make_grid"]["self"] == pytest.approx(truth["parent"] + truth["child"], rel=0.15)


def test_focus_keeps_a_pair_for_either_of_its_sides(pages, record):
    recording = record(pages, "one-round")
    for name in ["make_index", "fill_index"]:
        top = recording.json("faults", "--focus", name)["rows"][0]
        assert (top["function"], top["owner_function"]) == ("fill_index", "make_index")
    rows = recording.json("faults", "--ignore", "make_grid", "--by", "function")["rows"]
    assert rows[0]["line"] == line_of("memory_pages.c", "void fill_index")
    assert "make_grid" not in {row["owner_function"] for row in rows}


@pytest.mark.parametrize("perf", ["on", "off"])
def test_user_code_leads_to_the_line_of_the_vector(build, record, perf):
    recording = record(build("memory_new.cc"), "vector", PERF=perf)
    line = line_of("memory_new.cc", "// the vector")
    top = recording.json("faults", "--user-code")["rows"][0]
    assert top["file"].endswith("memory_new.cc") and top["owner_file"] == top["file"]
    assert top["line"] == top["owner_line"] == line
    assert recording.json("faults")["rows"][0]["file"] != top["file"]
    assert recording.json("memory", "--user-code")["rows"][0]["line"] == line


def test_the_growth_of_the_library_s_caches_is_not_charged_to_the_program(build, record):
    """The cache of stacks takes over 2,000 pages here."""
    need_perf()
    functions = record(build("many_stacks.c"), HEAP="exact").functions("faults")
    assert functions["[profiler]"]["total"] > 2000
    assert functions.get("read_into_old_pages", {"total": 0})["total"] < 200
