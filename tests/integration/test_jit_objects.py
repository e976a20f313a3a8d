"""Object files that a runtime lists through GDB's JIT interface."""

import pytest
from chains import warnings_of
from harness import line_of

BLOCK = 1000
WHOLE = ["main", "call_whole", "generated", "inlined", "allocate"]

pytestmark = pytest.mark.analyzer


@pytest.fixture
def record_objects(build, record):
    def record_copies(*counts, flags=(), **settings):
        return record(build("gdb_jit.c", "-rdynamic", *flags), build("gdb_jit_code.c", "-c"),
                      *counts, JIT="on", HEAP="exact", **settings)

    return record_copies


def bytes_under(recording, chain, metric="alloc"):
    return sum(weight for frames, weight in recording.stacks(metric)
               if frames[-len(chain):] == chain)


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_inlined_frames_lines_and_unwind_tables(record_objects, style):
    recording = record_objects(3, 0, flags=[f"-Wl,--hash-style={style}"])
    assert bytes_under(recording, WHOLE) == 3 * BLOCK
    lines = {row["function"]: row["line"] for row in recording.report("alloc", "line")["rows"]}
    assert lines["inlined"] == line_of("gdb_jit_code.c", "the inlined line")
    assert lines["generated"] == line_of("gdb_jit_code.c", "the calling line")


def test_damaged_objects_harm_neither_the_program_nor_the_total(record_objects):
    recording = record_objects(1, 1000)
    assert bytes_under(recording, ["allocate"]) == 1001 * BLOCK
    assert bytes_under(recording, WHOLE) == BLOCK
    # Much of the damage is to bytes that nothing reads, and the rest shows that it was damage.
    assert 0 < bytes_under(recording, WHOLE[2:]) - BLOCK < 1000 * BLOCK


def test_objects_outlive_the_ring(record_objects):
    recording = record_objects(3, 0, 200000, KEEP="512K")
    assert bytes_under(recording, WHOLE, "live") == 3 * BLOCK
    warnings = warnings_of(recording.report("alloc"))
    assert "expired" in warnings and "lost-records" not in warnings


def test_objects_leave_room_for_live_blocks_and_the_loss_is_stated(record_objects):
    recording = record_objects(200, 0, 200000, KEEP="512K")
    assert bytes_under(recording, ["allocate"], "live") == 200 * BLOCK
    assert 0 < bytes_under(recording, WHOLE, "live") < 200 * BLOCK
    assert "PROFINJ_KEEP" in warnings_of(recording.report("live"))["lost-records"]
