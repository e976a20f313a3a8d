"""Times stay true for tiny functions, without the cycle counter, and under another /proc."""

import statistics
import time

import pytest
from harness import need, run


def test_a_tiny_function_is_not_hidden_by_its_call(build, record):
    """Neighbours in time are compared, since the processor's speed drifts."""
    rows = record(build("measuring/chains.c")).json("regions")["rows"]
    short, long = ([row["median_ns"] for row in rows if row["name"] == name]
                   for name in ("8", "400"))
    multiplications = statistics.median(400 * a / b for a, b in zip(short, long))
    assert multiplications == pytest.approx(8, abs=1.5)


@pytest.mark.parametrize("mode", ["cpu,heap,faults", "wall"])
def test_a_program_may_turn_off_the_cycle_counter(build, record, mode):
    program = build("no_cycle_counter.c")
    if run([program], status=None).returncode != 0:
        pytest.skip("the cycle counter cannot be turned off here")
    start = time.monotonic_ns()
    recording = record(program, MODE=mode)
    elapsed = time.monotonic_ns() - start
    assert len(recording.dumps()) == 2 and recording.functions()["work"]["self"] > 0
    (region,) = [row for row in recording.json("regions")["rows"] if row["calls"]]
    assert 99e6 < region["total_ns"] < elapsed


def test_a_program_may_enter_strict_seccomp(build, record):
    program = build("no_cycle_counter.c")
    if run([program, "strict"], status=None).returncode != 0:
        pytest.skip("strict seccomp is refused here, as under a seccomp filter")
    assert record(program, "strict").dumps()


def test_a_sleep_is_a_sleep_under_the_proc_of_another_namespace(record):
    unshare = [need("unshare"), "-pf"]
    if run([*unshare, "true"], status=None).returncode != 0:
        pytest.skip("this user may not make a pid namespace")
    stacks = record(*unshare, "sleep", "0.5", MODE="wall").stacks("wall", "--pid", "sleep")
    assert sum(ns for stack, ns in stacks if "nanosleep]" in stack[-1]) > 0.4e9
