"""Locks mode: waits and their holders, against the program's own clock."""

import pytest
from harness import WORKLOADS, line_of, need, profinj, run

SOURCE = "locks/contended.c"


def check_contention(recording, name, activity):
    waited = recording.truth()["waited"]
    locks = recording.json("locks")["rows"]
    assert name in locks[0]["lock"]
    assert sum(lock["wait_ns"] for lock in locks) == pytest.approx(waited, rel=0.1)
    assert locks[0]["waiter"]["function"].endswith("lookup")
    assert locks[0]["holder"]["function"].endswith("hog")
    holders = recording.stacks("lock-holders")
    total = recording.report("lock-wait")["total"]
    assert sum(ns for _, ns in holders) == pytest.approx(total, rel=0.001)
    assert sum(ns for frames, ns in holders if any(f.endswith("hog") for f in frames)) > 0.9 * total
    finding = recording.json("diagnose")["findings"][0]
    assert (finding["kind"], finding["activity"]) == ("contention", activity)
    assert finding["function"].endswith("hog")
    return finding


@pytest.mark.parametrize("kind, activity, flag", [
    ("mutex", "sleeping", "-Wl,-z,lazy"), ("mutex", "computing", "-Wl,-z,now"),
    ("rwlock", "I/O", "-fno-plt"), ("c11", "sleeping", "-Wl,-z,now"),
    ("spin", "sleeping", "-Wl,-z,now")])
def test_waited_time_goes_to_the_holder(build, record, kind, activity, flag):
    recording = record(build(SOURCE, flag), kind, activity, MODE="locks")
    finding = check_contention(recording, f"table_{kind}", activity)
    assert finding["line"] == line_of(SOURCE, "the release")


def test_a_rust_mutex_counts_and_a_channel_or_condvar_does_not(record, tmp_path):
    run([need("rustc"), "-O", "-g", WORKLOADS / "locks/contended.rs", "-o", tmp_path / "contended"])
    check_contention(record(tmp_path / "contended", MODE="locks"), "TABLE", "sleeping")


def test_a_condition_counts_only_from_its_signal_to_the_release(build, record):
    """The program's figure also has the time to wake up, and the sleep would double the total."""
    recording = record(build(SOURCE, "-Wl,-z,now"), "condition", "sleeping", MODE="locks")
    (lock,) = recording.json("locks")["rows"]
    eleven_holds = 3 * 11 * 25e6
    assert 0.9 * eleven_holds <= lock["wait_ns"] <= 1.02 * recording.truth()["waited"]
    assert lock["holder"]["function"] == "hog"


def test_a_heap_lock_is_named_by_its_allocation(build, record):
    recording = record(build(SOURCE, "-Wl,-z,now"), "heap", "sleeping", MODE="locks,heap,wall",
                       HEAP="exact")
    check_contention(recording, f"at contended.c:{line_of(SOURCE, 'the allocation')}", "sleeping")


def test_a_busy_lock_that_is_never_held_long_is_no_finding(build, record):
    recording = record(build(SOURCE, "-Wl,-z,now"), "busy", "", MODE="locks")
    assert "contention" not in [found["kind"] for found in recording.json("diagnose")["findings"]]


def test_a_run_without_the_mode_says_to_use_it(build, record):
    recording = record(build(SOURCE, "-Wl,-z,now"), "mutex", "sleeping", MODE="wall")
    assert "lock-waits" in [warning["code"] for warning in recording.report("wall")["warnings"]]
    assert "PROFINJ_MODE=locks" in profinj("locks", recording.path, status=1).stderr


@pytest.mark.parametrize("flag", ["-Wl,-z,lazy", "-Wl,-z,now"])
def test_locks_keep_their_contracts_and_are_hooked_only_in_the_mode(build, record, flag):
    program = build("locks/contracts.c", flag, "-fPIE", "-pie", "-ldl")
    assert record(program).truth() == {"direct": 2}
    recording = record(program, MODE="locks")
    assert recording.truth() == {"direct": 0}
    shared = recording.json("locks")["rows"][0]
    assert shared["waiter"]["function"] == "check_fork" and shared["max_ns"] >= 20e6
    assert shared["holder"]["function"] is None
