"""The heap metrics, against programs whose allocations are known to the byte."""

import ctypes.util
import re
import statistics

import pytest
from harness import analyzer_peak_bytes, line_of, need, run

MIB = 1 << 20
ALLOCATORS = ["glibc", "jemalloc", "tcmalloc_minimal"]


def allocator_preload(name):
    if name == "glibc":
        return ()
    return (ctypes.util.find_library(name) or pytest.skip(f"lib{name} is not installed"),)


def sites(recording, *arguments):
    rows = recording.json("memory", "--by", "function", *arguments)["rows"]
    return {row["function"].split("(")[0]: row for row in rows}


def figures(site, *keys):
    return tuple(site[key] for key in keys)


@pytest.fixture
def heap(build):
    return build("memory_heap.c", "-fno-builtin")


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_c_entry_point_counts_once(heap, record, allocator):
    recording = record(heap, "entry-points", HEAP="exact", preload=allocator_preload(allocator))
    found = sites(recording, "--no-inline", "--focus", "^with_")
    sizes = {"malloc": 1001, "calloc": 1002, "realloc": 1003, "reallocarray": 1004,
             "posix_memalign": 1005, "aligned_alloc": 1008, "memalign": 1009, "valloc": 1010}
    expected = {f"with_{name}": (10 * size, 10, size) for name, size in sizes.items()}
    expected["with_pvalloc"] = (4096, 1, 4096)
    assert {name: figures(site, "alloc", "allocs", "live")
            for name, site in found.items()} == expected


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_form_of_new_and_delete_counts_once(build, record, allocator):
    recording = record(build("memory_new.cc"), "forms", HEAP="exact",
                       preload=allocator_preload(allocator))
    sizes = {"plain": 2001, "array": 2002, "plain_nothrow": 2003, "array_nothrow": 2004,
             "plain_aligned": 256 * 9, "array_aligned": 256 * 10,
             "plain_aligned_nothrow": 256 * 11, "array_aligned_nothrow": 256 * 12}
    found = sites(recording, "--focus", "^(plain|array)")
    assert {name: figures(site, "alloc", "allocs", "live") for name, site in found.items()} == {
        name: (3 * size, 3, size) for name, size in sizes.items()}


@pytest.mark.analyzer
def test_exact_mode_gives_every_metric_to_the_byte(heap, record):
    recording = record(heap, "lifetimes", HEAP="exact")
    expected = {
        "alloc": {"early": 3000000, "at_peak": 5000000, "leaked": 10500, "temporary": 90000,
                  "late": 20000},
        "allocs": {"early": 100, "at_peak": 100, "leaked": 15, "temporary": 1000, "late": 1},
        "peak": {"at_peak": 5000000, "leaked": 7000},
        "live": {"leaked": 10500, "late": 20000},
        "temp": {"temporary": 1000, "at_peak": 1},
    }
    for metric, truth in expected.items():
        rows = recording.functions(metric)
        assert {name: row["self"] for name, row in rows.items() if row["self"]} == truth, metric


@pytest.mark.analyzer
def test_memory_shows_a_site_s_line_size_and_lifetime(heap, record):
    recording = record(heap, "lifetimes", HEAP="exact")
    top = recording.json("memory")["rows"][0]
    assert figures(top, "function", "line", "typical_size", "alloc_error") == (
        "at_peak", line_of("memory_heap.c", "SITE(at_peak"), 50000, 0)
    assert top["typical_lifetime_ns"] >= 50e6 > sites(recording)["temporary"]["typical_lifetime_ns"]
    assert re.search(rf"4\.77 MiB .* memory_heap\.c:{top['line']} +at_peak",
                     recording.text("memory"))
    assert recording.json("memory", "--metric", "temp")["rows"][0]["function"] == "temporary"
    assert len(recording.text("memory", "--format", "csv", "--top", "2").splitlines()) == 3


@pytest.mark.analyzer
def test_a_failed_realloc_leaves_its_block_alive(heap, record):
    found = sites(record(heap, "reallocs", HEAP="exact"))
    assert {name: figures(site, "alloc", "peak", "live", "temp")
            for name, site in found.items()} == {
        "first_size": (2000, 1000, 0, 2),
        "moved": (5 * MIB, 5 * MIB, 5 * MIB, 0),
        "survivor": (3 * MIB, 3 * MIB, 3 * MIB, 0)}


@pytest.mark.parametrize("mode", ["exact", "512K"])
def test_an_inherited_block_counts_in_the_parent_alone(heap, record, mode):
    found = sites(record(heap, "forks", HEAP=mode))
    assert figures(found["in_parent"], "alloc", "peak", "live") == (4 * MIB,) * 3
    assert figures(found["in_child"], "alloc", "peak", "live") == (MIB,) * 3


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_threads_that_free_each_other_s_blocks(heap, record, allocator):
    found = sites(record(heap, "threads", HEAP="exact", preload=allocator_preload(allocator)))
    assert figures(found["passed_on"], "allocs", "alloc", "peak", "live") == (
        400000, 400000 * 48, 64 * 48, 64 * 48)
    assert figures(found["kept_by_thread"], "peak", "live") == (800000, 800000)


@pytest.mark.parametrize("allocator", ALLOCATORS[1:])
def test_an_allocator_s_own_mappings_are_not_counted(heap, record, allocator):
    recording = record(heap, "reallocs", preload=allocator_preload(allocator))
    assert recording.report("mapped")["total"] == 0
    assert sites(recording)["moved"]["alloc"] == 5 * MIB


def test_sampled_estimates_are_unbiased_and_state_their_error(heap, record):
    """Each site has 1526 samples in a run, so the mean of 30 has a standard error of 0.47%."""
    truth, tolerance = 200e6, 4.5 / (30 * 1526) ** 0.5
    runs = [sites(record(heap, "sizes", HEAP="128K", MODE="heap")) for _ in range(30)]
    for name, size in {"of_16": 16, "of_1000": 1000, "of_100_000": 100000,
                       "of_100_000_000": 100000000}.items():
        mean = statistics.mean(found[name]["alloc"] for found in runs)
        assert mean == pytest.approx(truth, rel=tolerance), name
        count = statistics.mean(found[name]["allocs"] for found in runs)
        assert count == pytest.approx(truth / size, rel=tolerance), name
        # A 95% interval misses more than 8 times of 30 once in 100,000 runs.
        assert sum(abs(found[name]["alloc"] - truth) > found[name]["alloc_error"]
                   for found in runs) <= 8, name
    assert runs[0]["of_16"]["alloc_error"] == pytest.approx(1.96 * truth / 1526 ** 0.5, rel=0.1)


def test_totals_agree_with_valgrind(record, tmp_path):
    command = [need("sqlite3"), ":memory:",
               "create table t(x); with recursive n(i) as (select 1 union all select i + 1 from n "
               "where i < 5000) insert into t select 'row' || i from n; "
               "select count(distinct x) from t;"]
    summary = run([need("valgrind"), "--undef-value-errors=no", *command], cwd=tmp_path).stderr
    count, size = (int(number.replace(",", "")) for number in re.search(
        r"([\d,]+) allocs, [\d,]+ frees, ([\d,]+) bytes allocated", summary).groups())
    totals = record(*command, HEAP="exact").json("memory")["totals"]
    assert (totals["allocs"], totals["alloc"]) == (count, size)


@pytest.mark.analyzer
def test_what_glibc_keeps_is_not_the_user_s_leak(heap, record):
    recording = record(heap, "library-state", HEAP="exact")
    live = {name: row["self"] for name, row in recording.functions("live", "--user-code").items()
            if row["self"]}
    assert live.pop("[held by glibc]") >= 4096
    assert live == {"copied_text": len("the user's own leak") + 1}


def test_what_libstdcxx_keeps_is_not_the_user_s_leak(build, record):
    live = record(build("memory_new.cc"), "streams", HEAP="exact").functions("live")
    assert live["[held by libstdc++]"]["self"] > 100000
    assert set(live) <= {"[held by libstdc++]", "[held by glibc]"}


def test_a_statically_linked_allocator_gets_a_warning(build, heap, record):
    def codes(recording):
        return [warning["code"] for warning in recording.json("memory")["warnings"]]

    assert "unseen-allocator" in codes(record(build("memory_own_malloc.c", "-fno-builtin")))
    assert "unseen-allocator" not in codes(record(heap, "lifetimes"))


@pytest.mark.slow
def test_the_analyzer_streams(heap, record):
    count = 100_000_000
    recording = record(heap, "churn", HEAP="exact", MAX_SIZE="2G", env={"COUNT": count})
    assert sites(recording)["churned"]["allocs"] == count
    assert recording.dumps()[0].stat().st_size <= 12 * count
    assert analyzer_peak_bytes("memory", recording.path) < 200e6
    recording.dumps()[0].unlink()
