"""PROFINJ_CALLS."""

import pytest
from harness import WORKLOADS, need, need_perf, run

INSTRUMENT = "-finstrument-functions"


def counts(recording):
    return {name: row["calls"] for name, row in recording.functions().items()
            if row["calls"] is not None}


def warnings(recording):
    return {item["code"]: item["text"] for item in recording.report()["warnings"]}


@pytest.fixture
def by_breakpoint(record):
    """Records as `record` does, and skips where the machine has no breakpoints to give."""
    need_perf(breakpoint=True)
    return record


@pytest.mark.parametrize("how", ["plain", "threads", "fork", "pause"])
def test_breakpoints_count_exactly(how, build, by_breakpoint):
    recording = by_breakpoint(build("measuring/called.c"), how, CALLS="often, never")
    assert counts(recording) == {"often": 12345, "never": 0}
    assert recording.stderr == ""


@pytest.mark.parametrize("how", ["plain", "threads", "fork", "pause"])
def test_instrumentation_counts_exactly(how, build, record):
    recording = record(build("measuring/called.c", INSTRUMENT), how, CALLS="often,never",
                       PERF="off")
    assert counts(recording) == {"often": 12345, "never": 0}


@pytest.mark.analyzer
def test_report_gives_the_cost_of_a_call_and_of_counting(build, by_breakpoint):
    recording = by_breakpoint(build("measuring/called.c", "-no-pie"), CALLS="often,costly")
    functions = recording.functions()
    assert functions["costly"]["total"] / functions["costly"]["calls"] == pytest.approx(
        20e6, abs=4e6)
    # The traps take some ten samples or more. The function's own code gets one in twenty runs.
    assert functions["often"]["total"] < functions["[profiler]"]["self"] / 2
    text = recording.text("report", "--metric", "cpu")
    assert "Calls" in text and "Per call" in text and "12,345" in text
    assert "12,350 calls by breakpoint" in warnings(recording)["calls-cost"]


def test_function_in_a_library(build, by_breakpoint):
    recording = by_breakpoint(build("measuring/called.c"), CALLS="getppid")
    assert list(counts(recording).values()) == [5]


@pytest.mark.analyzer
def test_fifth_and_unknown_names_get_warnings(build, by_breakpoint):
    recording = by_breakpoint(build("measuring/called.c"),
                              CALLS="never,third,absent,fourth,costly,fifth")
    assert counts(recording) == {"never": 0, "third": 5, "fourth": 5, "costly": 5}
    assert "'absent'" in warnings(recording)["calls-not-found"]
    assert "'fifth'" in warnings(recording)["calls-limit"]
    assert '"absent"' in recording.stderr and '"fifth"' in recording.stderr


def test_refusal_is_not_a_count_of_zero(build, record):
    recording = record(build("measuring/called.c"), "threads", CALLS="often", PERF="off")
    assert counts(recording) == {} and "calls-refused" in warnings(recording)
    assert "PROFINJ_PERF is off" in recording.stderr


def test_name_that_only_a_child_has(build, by_breakpoint):
    recording = by_breakpoint("sh", "-c", f"{build('measuring/called.c')} threads; :",
                              CALLS="often")
    assert counts(recording) == {"often": 12345} and "calls-not-found" not in warnings(recording)


@pytest.mark.parametrize("names, expected", [
    ("shapes::area(int,int), shapes::convert<long, int>", [3, 100]),
    ("rand", [0, 1]),
    ("area,convert", [3, 7, 20, 100]),
])
def test_cxx_names(names, expected, build, by_breakpoint):
    recording = by_breakpoint(build("measuring/called.cc"), CALLS=names)
    assert sorted(counts(recording).values()) == expected


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ()), ("gcc", ("-fno-plt",)), ("gcc", ("-fcf-protection", "-Wl,-z,ibtplt")),
    ("clang", ("-fno-pie", "-no-pie")),
])
def test_instrumentation_has_no_limit(compiler, flags, build, record):
    program = build("measuring/called.c", INSTRUMENT, *flags, compiler=compiler)
    expected = {"often": 12345, "never": 0, "third": 5, "fourth": 5, "fifth": 5, "costly": 5}
    assert counts(record(program, CALLS=",".join(expected), PERF="off")) == expected
    assert counts(record(program, CALLS="*")).items() > (expected | {"main": 1}).items()


@pytest.mark.parametrize("in_library", [False, True])
def test_programs_own_hook_still_sees_every_call(in_library, build, by_breakpoint, tmp_path):
    hook = WORKLOADS / "measuring" / "own_hook.c"
    if in_library:
        run([need("gcc"), "-shared", "-fPIC", hook, "-o", tmp_path / "libhook.so"])
        hook = tmp_path / "libhook.so"
    program = build("measuring/called.c", INSTRUMENT, hook)
    bare = run([program, "pause"]).stdout
    assert int(bare.split()[1]) > 12845
    assert by_breakpoint(program, "pause").stdout == bare
    recording = by_breakpoint(program, "pause", CALLS="often")
    assert recording.stdout == bare and counts(recording) == {"often": 12345}
