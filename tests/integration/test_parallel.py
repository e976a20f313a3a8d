"""Uneven OpenMP loops and MPI ranks, the slow calls of a region, and idle threads."""

import pytest
from harness import LIBRARY, Recording, line_of, need, need_library, on_cores, profinj, run

MS = 1e6
LOOPS = "parallel/loops.c"
TWO_THREADS = {"OMP_NUM_THREADS": 2}


def findings(recording, kind):
    return [it for it in recording.json("diagnose")["findings"] if it["kind"] == kind]


@pytest.mark.parametrize("compiler, shape", [("gcc", "triangle"), ("gcc", "front"),
                                             ("clang", "spike")])
def test_uneven_loop(build, record, compiler, shape):
    recording = record(build(LOOPS, "-fopenmp", compiler=compiler), shape, 40, env=TWO_THREADS)
    busy = [int(line) for line in recording.stdout.split()]
    (finding,) = findings(recording, "imbalance")
    assert finding["function"] == "sweep [OpenMP region]"
    assert finding["line"] == line_of(LOOPS, "/* sweep */")
    # Each of the 40 rounds has two ends, and each end is uncertain by one tick of up to 10 ms.
    assert finding["max_ns"] == pytest.approx(max(busy), abs=4.5 * (80 / 12) ** 0.5 * 10 * MS)
    assert not findings(recording, "serial-phase")
    assert recording.report("cpu", "thread", "--focus", "_omp_fn")["total"] == pytest.approx(
        recording.functions()["sweep [OpenMP region]"]["total"])


def test_serial_phase_is_not_an_uneven_loop(build, record):
    recording = record(build(LOOPS, "-fopenmp"), "serial", 12,
                       env=TWO_THREADS | {"OMP_WAIT_POLICY": "active"})
    assert not findings(recording, "imbalance")
    assert [finding["threads"] for finding in findings(recording, "serial-phase")] == [2]
    stacks = recording.stacks()
    assert any(stack[-1] == "[OpenMP barrier]" for stack, _ in stacks)
    assert not any("work" in stack and "[OpenMP barrier]" in stack for stack, _ in stacks)


@pytest.mark.parametrize("extra", [0, 3])
def test_ranks(build, tmp_path, extra):
    program = build("parallel/ranks.c", "-fPIC", need_library("libmpich.so"))
    run([need("mpiexec.hydra"), "-launcher", "fork", "-iface", "lo", "-n", 2,
         "env", f"LD_PRELOAD={LIBRARY}", program, extra], cwd=tmp_path)
    recording = Recording(tmp_path / "profinj.data", "", "", 0)
    found = [(it["function"], it["slowest_rank"]) for it in findings(recording, "imbalance")]
    assert found == ([("relax", 1)] if extra else [])
    if extra:
        rows = recording.functions()
        assert (rows["relax"]["rank_slowest"], rows["[MPI wait]"]["rank_slowest"]) == (1, 0)


@pytest.mark.parametrize("perf", ["on", "off"])
def test_calls_that_only_waited_for_a_cpu_are_left_out(build, record, perf):
    program = build("parallel/short_requests.c")
    with on_cores(1, are_busy=True):
        recording = record(program, PERF=perf)
    report = recording.report("cpu", "function", "--region", "request", "--slower-than", "2ms")
    (rehash,) = [row for row in report["rows"] if row["function"] == "rehash"]
    assert rehash["total"] > 0.75 * report["total"]
    for output in report, recording.json("regions"):
        assert "region-preempted" in [warning["code"] for warning in output["warnings"]]


def test_slow_calls_and_idle_threads(build, record):
    recording = record(build("parallel/requests.c"), MODE="cpu,wall,heap", HEAP="exact")
    slow = ("--region", "request", "--slower-than", "500ms")
    allocated = recording.functions("alloc", *slow)
    assert (allocated["rehash"]["self"], allocated["parse"]["self"]) == (4 << 20, 4000)
    for metric in ("cpu", "wall"):
        report = recording.report(metric, "function", *slow)
        (rehash,) = [row for row in report["rows"] if row["function"] == "rehash"]
        assert rehash["total"] > 0.9 * report["total"]
    assert recording.report("cpu", "function", "--region", "request",
                            "--slower-than", "1h")["total"] == 0
    assert recording.json("regions")["rows"][0]["slow_function"] == "rehash"
    assert "needs --region" in profinj("report", *slow[2:], recording.path, status=2).stderr

    rows = recording.report("wall", "function", "--user-code")["rows"]
    # With its waits for a CPU, `spin` outlasts the sleeps under heavy load.
    assert rows[0]["function"] in ("rehash", "spin")
    assert [row["function"] for row in rows if row["idle"]] == ["await_work"]
