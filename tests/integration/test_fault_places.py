"""Faults that no perf event sees go to code that can have taken them, or to a label."""

import pytest

SOURCE = "fault_places.c"


def shares(recording):
    report = recording.report("faults", "function", "--user-code")
    codes = [warning["code"] for warning in report["warnings"]]
    return {row["function"]: row["self"] / report["total"] for row in report["rows"]}, codes


@pytest.mark.parametrize("perf", ["on", "off"])
@pytest.mark.parametrize("scenario, taker, bystander",
                         [("read", "load", "make_calls"), ("threads", "touch", "compute")])
def test_faults_go_to_the_function_that_took_them(build, record, scenario, taker, bystander, perf):
    """The taker has some dozens of ticks. A tick in another interrupt can mislead, rarely."""
    found, _ = shares(record(build(SOURCE), scenario, PERF=perf))
    assert found[taker] > 0.75
    assert found.get(bystander, 0) < 0.1


def test_faults_too_sparse_for_a_tick_are_labelled(build, record):
    found, codes = shares(record(build(SOURCE), "sparse", PERF="off"))
    assert found.get("touch", 0) + found.get("[unplaced]", 0) > 0.5
    assert found.get("compute", 0) < 0.2
    assert found.get("[unplaced]", 0) < 0.3 or "unplaced-faults" in codes
