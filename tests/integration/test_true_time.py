"""Every thread is charged its own CPU time: in the kernel, when brief, and at any rate."""

import pytest
from harness import need_perf, share_tolerance
from stalls import assert_time_within

TICK_NS = 10_000_000  # the longest that kernels have


@pytest.fixture
def shares(build):
    return build("shares.c")


def share_of(report, function):
    return sum(row["total"]
               for row in report["rows"] if row["function"] == function) / report["total"]


@pytest.mark.parametrize("settings", [{
    "HZ": 250
}, {
    "HZ": 4000
}, {
    "HZ": 4000,
    "PERF": "off"
}], ids=str)
def test_time_in_the_kernel_is_charged_to_its_caller(shares, record, settings):
    recording = record(shares, "half_kernel", **settings)
    truth, report = recording.truth(), recording.report()
    assert report["total"] == pytest.approx(truth["total"], rel=0.01)
    assert share_of(report, "in_kernel") == pytest.approx(truth["in_kernel"] / truth["total"],
                                                          abs=0.03)


@pytest.mark.slow
def test_ticks_in_the_kernel_take_nothing_from_samples_of_user_code(shares, record):
    need_perf()
    recording = record(shares, "mixed_with_kernel", HZ=500)
    truth, report = recording.truth(), recording.report()
    share = truth["user"] / truth["total"]
    assert share_of(report, "briefly_in_user_code") == pytest.approx(
        share, abs=share_tolerance(share, 500 * truth["total"] / 1e9))


@pytest.mark.parametrize("hz", [1000, 10000])
def test_a_rate_above_the_tick_is_reached(shares, record_watched, hz):
    """Perf's clock also runs while the host of a virtual machine has the core."""
    need_perf()
    recording = record_watched(shares, "unequal_threads", HZ=hz)
    report = recording.report()
    sampled_ns = report["samples"] * 1e9 / hz
    assert sampled_ns > 0.85 * report["total"]
    assert_time_within(sampled_ns, report["total"], 0.85, 1.15, recording.stalled_ns)


def test_without_perf_the_rate_achieved_is_given(shares, record):
    report = record(shares, "unequal_threads", HZ=10000, PERF="off").report()
    assert "low-rate" in [warning["code"] for warning in report["warnings"]]


@pytest.mark.parametrize("hz", [1, 30, 250, 4000])
def test_threads_that_block_all_signals_get_their_own_time(shares, record, hz):
    recording = record(shares, "unequal_threads", HZ=hz)
    rows = {row["thread"]: row for row in recording.report("cpu", "thread")["rows"]}
    assert recording.truth()
    for name, ns in recording.truth().items():
        assert rows[name]["self"] == pytest.approx(ns, abs=TICK_NS)
        assert rows[name]["samples"] >= int(min(hz, 100) * ns / 1e9 / 2)


def test_threads_shorter_than_a_tick_get_their_time(shares, record):
    recording = record(shares, "brief_threads")
    report = recording.report()
    true_share = recording.truth()["live_briefly"] / report["total"]
    tolerance = max(0.15 * true_share, share_tolerance(true_share, report["samples"]))
    assert share_of(report, "live_briefly") == pytest.approx(true_share, abs=tolerance)


def test_each_of_many_start_routines_keeps_its_stack_for_brief_threads(build, record):
    """A routine whose long thread had no sample may cost its hundredth."""
    recording = record(build("routines.c"), "spin")
    stacks = recording.stacks("cpu", "--thread", "brief")
    total = sum(weight for _, weight in stacks)
    assert total >= recording.truth()["brief"] * 0.85
    assert sum(weight for frames, weight in stacks if "[unsampled]" in frames) <= 0.03 * total


def test_samples_do_not_fall_in_step_with_a_periodic_program(shares, record):
    recording = record(shares, "periodic", HZ=100)
    truth, report = recording.truth(), recording.report()
    share = truth["long_phase"] / truth["total"]
    assert share_of(report,
                    "long_phase") == pytest.approx(share,
                                                   abs=share_tolerance(share, report["samples"]))
    assert share_of(report, "short_phase") > 0


def test_a_thread_that_runs_between_the_ticks_is_sampled(shares, record):
    """Ticks alone give it a twentieth of its samples. The library steps in below a half."""
    need_perf()
    recording = record(shares, "between_ticks")
    report = recording.report()
    assert report["total"] == pytest.approx(recording.truth()["total"], rel=0.01)
    assert report["samples"] > 250 * report["total"] / 1e9 / 4


@pytest.mark.parametrize("name, images", [("replaces_itself", 2), ("leaves_threads_behind", 1)])
def test_totals_are_the_kernels(shares, record, name, images):
    recording = record(shares, name)
    truth = recording.truth()
    assert len(recording.dumps()) == images
    assert recording.report("cpu")["total"] == pytest.approx(truth["total"], abs=TICK_NS)
    assert recording.report("faults")["total"] == pytest.approx(truth["faults"], rel=0.02)


@pytest.mark.parametrize("perf", ["on", "off"])
@pytest.mark.parametrize("name", ["ends_beside_idle_threads", "ends_with_many_mappings"])
def test_the_librarys_work_at_the_exit_is_the_profilers(shares, record, name, perf):
    """The program reads its clock last of all, so no more than that can be its own."""
    recording = record(shares, name, PERF=perf)
    stacks, true_ns = recording.stacks(), recording.truth()["total"]
    assert sum(weight for _, weight in stacks) >= true_ns
    assert sum(ns for frames, ns in stacks if frames[-1] != "[profiler]") < true_ns + TICK_NS


def test_faults_on_the_dump_are_the_profilers(build, record):
    """The program's 100,000 blocks all lie at one address, and fill 200 pages of dump."""
    rows = record(build("phases.c"), "floods", HEAP="512K").functions("faults")
    assert rows["[profiler]"]["self"] > 200
    assert rows.get("floods", {"self": 0})["self"] < 100


def test_faults_of_the_first_samples_are_the_profilers(shares, record):
    """The library's first walks take about 70. Reading the clock may cost the program a few."""
    rows = record(shares, "unequal_threads").functions("faults")
    assert rows.get("in_user_code", {"total": 0})["total"] < 20 < rows["[profiler]"]["self"]
