"""Perf events, and `profinj stat`. Software events stand in for the processor's counters."""

import json
import re
import struct

import pytest
from dump_builder import MS, DumpBuilder
from harness import ANALYZER, LIBRARY, need, need_perf, profinj, run, share_tolerance
from stalls import Stalls


def events(*names):
    rows = json.loads(profinj("events", "--format", "json", *names).stdout)["rows"]
    return {row["name"]: row for row in rows}


def figures(report):
    return {row["name"]: row for row in report["rows"]}


def perf_stat(names, *command, cwd):
    """What `perf stat` counts, in its own units, while a command runs under the library."""
    need_perf()
    said = run([need("perf"), "stat", "-x,", "-e", ",".join(names), "env", f"LD_PRELOAD={LIBRARY}",
                *command], cwd=cwd, env={"LC_ALL": "C"}).stderr
    values = (line.split(",")[0].replace("<not counted>", "0") for line in said.splitlines())
    return dict(zip(names, map(float, values), strict=True))


@pytest.fixture
def busy(build):
    return build("measuring/busy.c")


@pytest.fixture
def stat(tmp_path):
    def run_stat(*arguments, **options):
        profinj("stat", "--format", "json", "-o", tmp_path / "stat.json", *arguments, cwd=tmp_path,
                **options)
        return json.loads((tmp_path / "stat.json").read_text())

    return run_stat


def test_encodings_are_those_of_perf():
    perf = need("perf")
    listed = events()
    names = [*listed, *(row["alias"] for row in listed.values() if row["alias"]), "r1a8"]
    compared = 0
    for name, event in events(*names).items():
        said = run([perf, "stat", "-vv", "-e", name, "true"], status=None).stderr
        attributes = said.partition("perf_event_attr:")[2].partition("---")[0]
        fields = dict(re.findall(r"^ +(type|config) +(\w+)", attributes, re.MULTILINE))
        compared += bool(attributes)
        # On a hybrid processor perf puts the kind of core in the upper half.
        assert not attributes or (event["type"], int(event["config"], 0)) == (
            int(fields.get("type", "0")), int(fields.get("config", "0"), 0) % 2**32), name
    assert compared > 0.8 * len(names)


@pytest.mark.analyzer
def test_events_gives_a_reason_for_each_that_is_missing():
    listed = events()
    assert {"cycles", "dTLB-load-misses", "page-faults", "task-clock"} < set(listed)
    assert all(row["available"] != bool(row["reason"]) for row in listed.values())
    assert not events("cs:u")["cs:u"]["available"]
    assert "'cycels'" in profinj("events", "cycels", status=2).stderr


def test_regions_count_events(build, record):
    need_perf()
    recording = record(build("measuring/marks.c"), "memory", MODE="cpu",
                       COUNTERS="Page-Faults, task-clock,cs:u,nonsense")
    rows = figures(recording.json("regions"))
    assert 20000 <= rows["touch"]["Page-Faults"] <= 20020
    assert 0 < rows["sleep"]["task-clock"] < rows["sleep"]["total_ns"]
    assert rows["sleep"]["cs:u"] is None and "not available" in recording.text("regions")
    assert "nonsense" in recording.stderr and "cs:u is not available" in recording.stderr


def test_process_counts_events_on_all_threads(busy, record):
    need_perf()
    rows = figures(record(busy, "faults", MODE="cpu", COUNTERS="faults,cs:u").json("stat"))
    assert 40000 <= rows["faults"]["value"] <= 41000
    assert rows["cs:u"]["value"] is None and "kernel" in rows["cs:u"]["note"]


@pytest.mark.analyzer
@pytest.mark.parametrize("event, period", [("page-faults@50", 50), ("minor-faults", 101)])
def test_event_samples_stacks(event, period, busy, record):
    need_perf()
    recording = record(busy, "faults", EVENT=event)
    report, functions = recording.report("event"), recording.functions("event")
    assert report["total"] == pytest.approx(40000, rel=0.02)
    assert report["samples"] == pytest.approx(40000 / period, rel=0.1)
    assert functions["on_main"]["total"] / report["total"] == pytest.approx(
        0.75, abs=share_tolerance(0.75, report["samples"]))


def test_every_fault_can_be_sampled_by_two_sources(build, record):
    need_perf()
    recording = record(build("measuring/marks.c"), "pooled", EVENT="page-faults@1", FAULTS="exact")
    assert recording.functions("event")["pooled"]["total_samples"] > 900


def test_clock_event_samples_time(busy, tmp_path):
    """The task clock also runs while a virtual machine's host has the core; CPU time does not."""
    counts = perf_stat(["task-clock"], "PROFINJ_EVENT=task-clock@1ms", busy, "user", cwd=tmp_path)
    report = json.loads(
        profinj("report", "--metric", "event", "--format", "json", cwd=tmp_path).stdout)
    assert 0.9 * 150 * MS < report["total"] < counts["task-clock"] * MS
    assert report["samples"] > 100


@pytest.mark.parametrize("settings, reason", [
    ({"EVENT": "context-switches"}, "only in the kernel"),
    ({"EVENT": "page-faults", "PERF": "off"}, "PROFINJ_PERF is off"),
    ({"EVENT": "page-faults@x"}, "expected a name"),
])
def test_missing_event_is_explained_and_never_zero(settings, reason, record):
    recording = record("true", **settings)
    assert reason in recording.stderr and len(recording.stderr.splitlines()) == 1
    profinj("report", "--metric", "event", recording.path, status=1)


def test_stat_agrees_with_perf_stat(busy, tmp_path):
    """Both watch the same run, so that the machine's load cannot come between them."""
    counts = perf_stat(["user_time", "system_time", "page-faults"],
                       "sh", "-c", f"{busy} faults; {busy} user; {busy} user", cwd=tmp_path)
    rows = figures(json.loads(profinj("stat", "--format", "json", cwd=tmp_path).stdout))
    assert rows["cpu"]["value"] == pytest.approx(counts["user_time"] + counts["system_time"],
                                                 rel=0.02)
    assert rows["faults"]["value"] == pytest.approx(counts["page-faults"], rel=0.02)


@pytest.mark.analyzer
def test_stat_repeats_and_counts_allocations(busy, stat):
    report = stat("--repeat", "3", "--", busy, "faults")
    rows = figures(report)
    assert report["runs"] == 3
    assert rows["faults"]["value"] == pytest.approx(40000, rel=0.02)
    assert rows["cpu"]["min"] < rows["cpu"]["value"] < rows["cpu"]["max"]
    assert 0 < rows["cpu"]["stddev"] < rows["cpu"]["max"] - rows["cpu"]["min"]
    assert 1000 <= rows["allocations"]["value"] <= 1005
    assert rows["peak-resident"]["value"] > 1000 * 4096
    assert (rows["cycles"]["value"] or 0) > 0 or rows["cycles"]["note"]


@pytest.mark.parametrize("how, kind", [
    ("user", "computing"), ("kernel", "kernel"), ("sleep", "blocked")])
def test_stat_names_the_kind_of_problem(how, kind, busy, stat):
    with Stalls() as stalls:
        report = stat("--", busy, how)
    if report["kind"] not in (kind, "computing", "kernel") and stalls.ns > 100 * MS:
        pytest.skip("the machine stalled for much of the run, which looks like waiting")
    assert report["kind"] == kind


def test_stat_of_one_process_of_a_run(busy, record):
    recording = record("sh", "-c", f"{busy} faults; {busy} user; true")
    shell, programs = (figures(recording.json("stat", "--pid", name)) for name in ("sh", "busy"))
    assert shell["faults"]["value"] < 2000 and programs["faults"]["value"] > 40000
    assert shell["allocations"]["value"] < 1000 <= programs["allocations"]["value"]


def test_stat_does_not_judge_a_run_of_one_tick(tmp_path):
    dump = DumpBuilder()
    dump.status(user_ns=0, kernel_ns=4_000_000)
    assert "too little to tell" in profinj("stat", dump.write(tmp_path)).stdout


@pytest.mark.parametrize("operand, is_program", [
    ("true", True), ("/bin/true", True), ("/etc/passwd", False), ("absent", False)])
def test_stat_without_dashes_says_how_to_run_a_program(operand, is_program):
    assert ("stat -- CMD" in profinj("stat", operand, status=1).stderr) == is_program


def test_stat_ends_as_the_program_does(busy, stat):
    assert stat("--repeat", "5", "--", busy, "nothing", "7", status=7)["runs"] == 1


def test_stat_of_a_static_program_has_the_kernels_totals(build, stat):
    rows = figures(stat("--", build("measuring/busy.c", "-static"), "user"))
    assert rows["cpu"]["value"] > 150e6 and rows["allocations"]["value"] is None


def test_stat_leaves_the_programs_output_alone(tmp_path):
    result = run([ANALYZER, "stat", "-o", "figures", "--", "echo", "hello"], cwd=tmp_path)
    assert result.stdout == "hello\n" and "CPU time" in (tmp_path / "figures").read_text()


@pytest.mark.analyzer
@pytest.mark.parametrize("instructions, kind", [(200, "memory"), (1000, "computing")])
def test_stat_scales_shared_counters(instructions, kind, tmp_path):
    dump = DumpBuilder()
    for name, count in (("cycles", (1000, 80, 80)), ("instructions", (instructions, 80, 40)),
                        ("cache-misses", (0, 80, 0))):
        dump.records.append((0, 18, struct.pack("<4x96s128s5Q", name.encode(), b"", 0, 0, *count)))
    dump.cpu(dump.stack(0x1000), count=10)
    dump.status(40 * MS)
    report = json.loads(profinj("stat", "--format", "json", dump.write(tmp_path)).stdout)
    rows = figures(report)
    assert rows["instructions"]["value"] == 2 * instructions
    assert "50.0%" in rows["instructions"]["note"] and rows["cache-misses"]["value"] is None
    assert (rows["ipc"]["value"], report["kind"]) == (instructions / 500, kind)
