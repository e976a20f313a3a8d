"""PROFINJ_HEAP=auto, and the hooks' bounds: fewer records and system calls, the same results."""

import math

import pytest
from harness import LIBRARY, need, run

LARGE, ROUNDS = 200000, 100000
GROWN = range(LARGE, LARGE + 8 * ROUNDS, 8)
LONGEST_PERIOD = 16 << 20


@pytest.fixture
def churn(build):
    return build("churn.c", "-fno-ipa-icf", "-fno-ipa-cp", compiler="gcc")


def totals(recording, metric):
    return {name: row["total"] for name, row in recording.functions(metric).items()}


def version(recording):
    return recording.dumps()[0].read_bytes()[8]


@pytest.mark.analyzer
@pytest.mark.parametrize("settings", [{}, {"PERF": "off"}, {"KEEP": "4MB"}])
def test_repeated_large_blocks_are_counted_exactly(churn, record, settings):
    recording = record(churn, "large", **settings)
    allocs, alloc, live = (totals(recording, metric) for metric in ("allocs", "alloc", "live"))
    assert (allocs["scratch"], allocs["lasting"], allocs["grow"]) == (ROUNDS, 1, ROUNDS)
    assert (alloc["scratch"], alloc["grow"]) == (ROUNDS * LARGE, sum(GROWN))
    assert (live.get("scratch", 0), live["lasting"]) == (0, LARGE)
    assert live["grow"] == pytest.approx(GROWN[-1], abs=4096)
    assert totals(recording, "temp")["scratch"] == ROUNDS * 99 // 100
    assert totals(recording, "peak")["grow"] == live["grow"]
    assert version(recording) == (2 if "KEEP" in settings else 3)


def test_a_fixed_period_records_each_large_block(churn, record):
    fixed, auto = record(churn, "large", HEAP="512K"), record(churn, "large")
    assert version(fixed) == 1
    assert totals(fixed, "live")["grow"] == GROWN[-1]
    assert auto.dumps()[0].stat().st_size < fixed.dumps()[0].stat().st_size / 4


def test_a_large_block_has_its_owner_after_a_kill(churn, record):
    live = totals(record(churn, "large", "kill", status=-9), "live")
    assert (live.get("scratch", 0), live["lasting"]) == (0, LARGE)
    assert live["grow"] == pytest.approx(GROWN[-1], abs=4096)


def test_threads_that_share_addresses_leak_nothing(churn, record):
    recording = record(churn, "threads", env={"MALLOC_ARENA_MAX": "1"})
    live = totals(recording, "live")
    assert totals(recording, "allocs")["scratch"] == 4 * ROUNDS
    assert (live.get("scratch", 0), live["lasting"]) == (0, 4 * LARGE)


@pytest.mark.parametrize("settings", [{}, {"KEEP": "1s"}])
def test_estimates_hold_while_the_period_grows(churn, record, settings):
    recording = record(churn, "small", **settings)
    truth = recording.truth()
    for metric, name in [("live", "leak")] + [("alloc", "pass")] * (not settings):
        row = recording.functions(metric)[name]
        assert abs(row["self"] - truth[name]) < 4.5 * math.sqrt(truth[name] * LONGEST_PERIOD)
        assert row["samples"] < truth[name] / (512 << 10) / 2


def test_a_sparse_table_is_not_scanned_at_each_peak(churn, record, tmp_path):
    log = tmp_path / "calls"
    run([need("strace"), "-o", log, "-e", "trace=mincore", "-e", "signal=none",
         "-E", f"LD_PRELOAD={LIBRARY}", churn, "table"], cwd=tmp_path)
    calls_per_scan = 1024
    assert calls_per_scan < log.read_text().count(", 16777216,") < 10 * calls_per_scan
    untouched = record(churn, "table").functions("untouched")["reserve"]["self"]
    assert untouched == pytest.approx((16 << 30) - (8 << 20), abs=1 << 20)


def test_one_munmap_releases_mappings_of_all_sizes(churn, record):
    recording = record(churn, "mappings")
    assert totals(recording, "untouched")["main"] == recording.truth()["untouched"]
