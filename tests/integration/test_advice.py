"""A warning or a finding gives no advice that the user has followed already, or cannot follow."""

import shutil

import pytest
from dump_builder import MS, OWN_COST, PROGRAM, REMAINDER, STARTUP, TRUNCATED, DumpBuilder
from harness import Recording, need, profinj, run

pytestmark = pytest.mark.analyzer

APP, LIBRARY = 0x1000000, 0x9000000


def process(path="/absent/app", build_id=b"1", samples=100, **header):
    dump = DumpBuilder(**header)
    dump.module(path, APP, flags=PROGRAM, build_id=build_id)
    dump.cpu(dump.stack(APP + 0x10), samples, 10**9 // dump.header["hz"])
    return dump


@pytest.fixture
def warnings(tmp_path):
    def read(dumps, *options):
        for dump in dumps:
            dump.write(tmp_path / "run")
        found = Recording(tmp_path, "", "", 0).json("report", *options)["warnings"]
        return {each["code"]: each["text"] for each in found}

    return read


@pytest.mark.parametrize("hz, can_raise", [(250, True), (10000, False)])
def test_the_highest_rate_cannot_be_raised(warnings, hz, can_raise):
    assert ("PROFINJ_HZ" in warnings([process(samples=10, hz=hz)])["few-samples"]) == can_raise


def test_a_rate_above_the_tick_needs_perf_events(warnings):
    dump = process(perf_errno=-1)
    dump.cpu(dump.stack(APP + 0x20), 5)
    assert "unset PROFINJ_PERF" in warnings([dump], "--focus", "0x20")["few-samples"]


@pytest.mark.parametrize("flags, code, label", [
    (STARTUP, "startup", "[startup]"),
    (OWN_COST | REMAINDER, "profiler-cost", "[profiler]"),
])
def test_an_ignored_label_gets_no_warning(warnings, flags, code, label):
    dump = process()
    dump.cpu(0, 1, 400 * MS, flags)
    assert code in warnings([dump]) and code not in warnings([dump], "--ignore", label)


@pytest.mark.parametrize("folder, is_own", [("/absent", True), ("/usr/lib/absent", False)])
def test_only_ones_own_code_can_be_rebuilt(warnings, folder, is_own):
    dump = process(f"{folder}/app", flags=4, modes="cpu,heap")  # it has a malloc of its own
    dump.module(f"{folder}/libblas.so", LIBRARY)
    dump.cpu(dump.stack(TRUNCATED, LIBRARY), 25)
    assert ("build that code" in warnings([dump])["truncated-stacks"]) == is_own
    assert ("link it" in warnings([dump], "--metric", "alloc")["unseen-allocator"]) == is_own


def test_the_test_programs_of_a_configure_script_are_not_two_builds(warnings):
    script = process("/absent/sh", pid=1)
    script.status(user_ns=400 * MS)
    tests = [process("/absent/conftest", b"%d" % pid, samples=1, pid=pid) for pid in (2, 3)]
    for dump in tests:
        dump.status(user_ns=4 * MS)
    assert "two-builds" not in warnings([script, *tests])
    assert "two-builds" in warnings([], "--pid", "conftest")


def test_annotate_asks_for_no_rebuild_of_a_packaged_program(build, record, tmp_path):
    for folder in ("conda-meta", "bin"):
        (tmp_path / folder).mkdir()
    program = shutil.copy(build("two_phases.c"), tmp_path / "bin")
    run([need("objcopy"), "--strip-debug", "--remove-section=.note.gnu.build-id", program])
    advice = profinj("annotate", "first_phase", record(program).path).stderr
    assert "packaged" in advice and "with -g" not in advice


def test_jit_is_not_advised_twice(record):
    assert "record --jit" in profinj("jit", record("true").path).stderr
    advice = profinj("jit", record("true", JIT="1").path).stderr
    assert "no generated code" in advice and "record --jit" not in advice


def test_a_timed_wait_is_not_taken_for_a_lock(build, record):
    """The name of pthread_cond_clockwait has "lock" in it."""
    recording = record(build("diagnose/timed_wait.c"), MODE="wall")
    (finding,) = recording.json("diagnose")["findings"]
    assert finding["kind"] == "waiting" and "lock" not in finding["advice"]


def test_a_warning_gives_the_share_that_the_table_does(record):
    report = record("sh", "-c", "for i in $(seq 200); do /bin/true; done").report()
    (row,) = [row for row in report["rows"] if row["function"] == "[startup]"]
    (text,) = [each["text"] for each in report["warnings"] if each["code"] == "startup"]
    assert float(text.split("%")[0]) == pytest.approx(100 * row["self"] / report["total"], abs=0.06)


def test_an_exec_is_no_second_process(build, record):
    overview = record("env", build("wrappers.c", "-O2"), HEAP="exact").text("report")
    assert "1 thread in 1 process\n" in overview
    assert "processes" not in overview and "largest process" not in overview
