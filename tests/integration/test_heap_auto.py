"""PROFINJ_HEAP=auto, and the hooks' bounds: fewer records and system calls, the same results."""

import math
import os
import re

import pytest
from harness import LIBRARY, need

LARGE, ROUNDS = 200000, 100000
GROWN = range(LARGE, LARGE + 8 * ROUNDS, 8)
PERIOD = 512 << 10


@pytest.fixture
def churn(build):
    return build("churn.c", "-fno-ipa-icf", "-fno-ipa-cp", compiler="gcc")


def totals(recording, metric):
    return {name: row["total"] for name, row in recording.functions(metric).items()}


def assert_estimates(row, truth):
    """The period varies, so its mean comes from the row's own variance."""
    period = (row["self_error"] / 1.96) ** 2 / row["self"]
    assert abs(row["self"] - truth) < 4.5 * math.sqrt(truth * period)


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


def test_blocks_that_move_between_threads_leak_nothing(churn, record):
    recording = record(churn, "moving", env={"MALLOC_ARENA_MAX": "1",
                                             "MALLOC_MMAP_THRESHOLD_": str(2 * LARGE)})
    assert recording.functions("allocs")["outgrow"]["self"] == 4 * 100 * 1000
    assert totals(recording, "live").get("outgrow", 0) == 0


@pytest.mark.parametrize("settings", [{}, {"KEEP": "1s"}])
def test_estimates_hold_while_the_period_grows(churn, record, settings):
    recording = record(churn, "small", **settings)
    truth = recording.truth()
    for metric, name in [("live", "leak")] + [("alloc", "pass")] * (not settings):
        row = recording.functions(metric)[name]
        assert_estimates(row, truth[name])
        assert row["samples"] < truth[name] / PERIOD / 2


def test_churn_is_thinned_and_a_slow_leak_is_not(churn, record):
    recording = record(churn, "service")
    truth = recording.truth()
    churned, leaked = recording.functions("alloc")["pass"], recording.functions("live")["leak"]
    assert_estimates(churned, truth["pass"])
    assert_estimates(leaked, truth["leak"])
    assert churned["self"] / churned["samples"] > 4 * leaked["self"] / leaked["samples"]


@pytest.mark.parametrize("can_skip", [True, False])
def test_a_sparse_table_is_not_scanned_at_each_peak(churn, record, tmp_path, can_skip):
    if can_skip and [*map(int, re.findall(r"\d+", os.uname().release))] < [6, 7]:
        pytest.skip("PAGEMAP_SCAN needs Linux 6.7")
    log = tmp_path / "calls"
    refusal = [] if can_skip else ["-e", "inject=ioctl:error=ENOTTY"]
    recording = record(need("strace"), "-o", log, "-e", "trace=mincore,ioctl", "-e", "signal=none",
                       *refusal, "-E", f"LD_PRELOAD={LIBRARY}", churn, "table", PERF="off",
                       env={"LD_PRELOAD": ""})
    calls_per_scan = 1024
    calls = log.read_text().count(", 16777216,")
    assert calls < calls_per_scan / 4 if can_skip else calls_per_scan < calls < 10 * calls_per_scan
    untouched = recording.functions("untouched")["reserve"]["self"]
    assert untouched == pytest.approx((16 << 30) - (8 << 20), abs=1 << 20)


def test_one_munmap_releases_mappings_of_all_sizes(churn, record):
    recording = record(churn, "mappings")
    assert totals(recording, "untouched")["main"] == recording.truth()["untouched"]
