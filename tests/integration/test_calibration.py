"""The printed error is true, or a warning says why not: idle and busy, with and without perf."""

import math
import os

import pytest
from harness import need_perf, on_cores, share_tolerance

COUPLED = ["barrier_on_one_core", "barrier_in_shared_memory", "polls_a_pipe", "uneven_loop",
           "reads_cpu_clock", "yields", "feeds_a_pipe", "follows_the_clock"]
QUICK_RUNS = ["barrier_on_one_core", "uneven_loop", "random_phases", "reads_cpu_clock"]
ALL_RUNS = [*COUPLED, "random_phases"] * 8
DOUBTS = {"biased-samples", "unsampled", "low-rate", "few-samples", "no-samples"}


class Estimate:
    """What a report says of the function `measured`, beside the truth."""

    def __init__(self, recording):
        truth, report = recording.truth(), recording.report()
        row = next((row for row in report["rows"] if row["function"] == "measured"),
                   {"total": 0, "total_error": 0})
        self.truth = truth["measured"] / truth["total"]
        self.share = row["total"] / report["total"]
        self.error = row["total_error"] / report["total"]
        self.report = report
        self.warnings = {each["code"]: each["text"] for each in report["warnings"]}

    def holds(self):
        return abs(self.share - self.truth) <= self.error


def test_perf_samples_what_a_preempted_thread_does_first(build, record):
    need_perf()
    estimate = Estimate(record(build("known_shares.c"), "barrier_on_one_core", 1500))
    samples = estimate.report["samples"]
    assert "biased-samples" not in estimate.warnings
    assert samples > 0.7 * 250 * estimate.report["total"] / 1e9
    assert estimate.share == pytest.approx(estimate.truth,
                                           abs=share_tolerance(estimate.truth, samples))


def test_without_perf_preempted_threads_get_a_warning_and_a_wide_error(build, record):
    estimate = Estimate(record(build("known_shares.c"), "barrier_on_one_core", 600, PERF="off"))
    assert "PROFINJ_PERF" in estimate.warnings["biased-samples"]
    (spin,) = [row for row in estimate.report["rows"] if row["function"] == "spin_at_barrier"]
    assert spin["self_error"] > estimate.truth * estimate.report["total"]


@pytest.mark.parametrize("name", COUPLED)
def test_each_kind_of_coupling_to_the_scheduler_is_noticed(build, record, name):
    program = build("known_shares.c")
    with on_cores(1, are_busy=True):
        recording = record(program, name, 200, PERF="off")
    assert "biased-samples" in Estimate(recording).warnings


def test_a_preempted_thread_that_only_computes_needs_no_perf(build, record):
    program = build("known_shares.c")
    with on_cores(1, are_busy=True):
        estimate = Estimate(record(program, "random_phases", 600, PERF="off"))
    assert "biased-samples" not in estimate.warnings
    assert estimate.share == pytest.approx(
        estimate.truth, abs=share_tolerance(estimate.truth, estimate.report["samples"]))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["serves_requests", "yields_before_each_tick"])
def test_a_thread_with_short_turns_is_sampled_evenly_on_a_busy_core(build, record, name):
    need_perf()
    program = build("known_shares.c")
    with on_cores(1, are_busy=True):
        estimate = Estimate(record(program, name, 2000))
    assert estimate.share == pytest.approx(
        estimate.truth, abs=share_tolerance(estimate.truth, estimate.report["samples"]))


@pytest.mark.slow
def test_a_thread_that_waits_for_a_preempted_one_is_sampled_evenly(build, record):
    need_perf()
    program, cores = build("known_shares.c"), sorted(os.sched_getaffinity(0))[:2]
    with on_cores(1, are_busy=True):
        estimate = Estimate(record("taskset", "-c", ",".join(map(str, cores)), program,
                                   "waits_for_preempted_peer", 4000))
    assert estimate.share == pytest.approx(
        estimate.truth, abs=share_tolerance(estimate.truth, estimate.report["samples"]))


def most_misses(count):
    """Intervals that hold 90% of the time miss more often than this once in 10,000 tests."""
    chance = 0.0
    for misses in range(count + 1):
        chance += math.comb(count, misses) * 0.1**misses * 0.9**(count - misses)
        if chance > 1 - 1e-4:
            return misses
    return count


@pytest.mark.parametrize("names", [pytest.param(QUICK_RUNS, id="quick"),
                                   pytest.param(ALL_RUNS, id="all", marks=pytest.mark.slow)])
@pytest.mark.parametrize("perf", ["on", "off"])
@pytest.mark.parametrize("load", ["idle", "busy"])
def test_an_interval_without_a_warning_holds_the_truth(build, record, load, perf, names):
    """Run with -s to see the figures that docs/accuracy.md gives."""
    if perf == "on":
        need_perf()
    program = build("known_shares.c")
    with on_cores(2, load == "busy"):
        recordings = [(name, record(program, name, 300, PERF=perf)) for name in names]
    estimates = [(name, Estimate(recording)) for name, recording in recordings]
    trusted = [(name, each) for name, each in estimates if not DOUBTS & set(each.warnings)]
    misses = [(name, each.share, each.error, each.truth)
              for name, each in trusted if not each.holds()]
    print(f"\n{load}, perf {perf}: {len(estimates)} runs, {len(trusted)} without a warning, "
          f"{len(trusted) - len(misses)} of those hold the truth; misses: {misses}")
    assert len(misses) <= most_misses(len(trusted)), misses
    assert not [miss for miss in misses if abs(miss[1] - miss[3]) > share_tolerance(miss[3], 50)]
    assert perf == "off" or len(trusted) >= len(estimates) / 2
