"""The whole run agrees with the kernel: exits, programs that escape, and idle ends."""

import random
import subprocess
import time

import pytest
from harness import ANALYZER, LIBRARY, Recording, environment, need_library, profinj, run

MS = 1_000_000
METHODS = ["fork", "vfork", "spawn", "system", "popen"]


@pytest.fixture
def app(build):
    return build("launchers.c", "-lrt")


@pytest.fixture
def static(build):
    return build("launchers.c", "-static", "-lrt")


@pytest.fixture
def launch(tmp_path):
    def launch_command(*words, **options):
        result = run([ANALYZER, "record", *words], cwd=tmp_path, **options)
        return Recording(tmp_path / "profinj.data", result.stdout, result.stderr, result.returncode)

    return launch_command


def warnings(recording, *options):
    return {each["code"]: each["text"] for each in recording.json("report", *options)["warnings"]}


def total_of(recording, function):
    return recording.functions().get(function, {"total": 0})["total"]


@pytest.mark.parametrize("name", ["forks_when_large", "reaps_in_threads", "reaps_by_system_call"])
def test_the_exits_of_children_complete_the_total(app, record, name):
    recording = record(app, name)
    report = recording.report()
    assert report["total"] == pytest.approx(recording.truth()["total"], rel=0.01, abs=2 * MS)
    assert total_of(recording, "[exit]") > 0 == total_of(recording, "[unrecorded]")
    run_totals = recording.json("info")["run"]
    assert run_totals["user_ns"] + run_totals["kernel_ns"] == pytest.approx(report["total"],
                                                                            rel=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_a_cleared_environment_is_named_and_is_not_waiting(app, record, method):
    recording = record(app, "clears_environment", method, app, "hot")
    found = warnings(recording)
    assert str(app) in found["unrecorded-processes"]
    assert "PROFINJ_CHILDREN=force" in found["unrecorded-processes"]
    assert "mostly-waiting" not in found
    assert 100 * MS <= total_of(recording, "[unrecorded]") <= recording.truth()["children"]


@pytest.mark.parametrize("method", METHODS)
def test_force_puts_the_library_back(app, record, method):
    recording = record(app, "clears_environment", method, app, "hot", CHILDREN="force")
    assert total_of(recording, "hot") == pytest.approx(100 * MS, rel=0.25)
    assert "unrecorded-processes" not in warnings(recording)


def test_force_keeps_a_launchers_own_preload_after_the_library(launch):
    other = need_library("libm.so")
    script = (f"LD_PRELOAD='{other} {LIBRARY}' printenv LD_PRELOAD;"
              f"LD_PRELOAD={other} printenv LD_PRELOAD")
    recording = launch("--children", "force", "sh", "-c", script)
    assert recording.stdout.split() == [f"{LIBRARY}:{other}"] * 2


@pytest.mark.parametrize("settings, words", [({"CHILDREN": "off"}, "PROFINJ_CHILDREN is off"),
                                             ({"MAX_RUN_SIZE": 1}, "PROFINJ_MAX_RUN_SIZE")])
def test_a_setting_that_keeps_children_out_is_named(app, record, settings, words):
    recording = record(app, "runs_and_works", app, "hot", **settings)
    assert words in warnings(recording)["unrecorded-processes"]
    assert total_of(recording, "[unrecorded]") == pytest.approx(105 * MS, abs=5 * MS)


def test_a_static_program_is_charged_only_its_own_time(app, static, record, launch):
    """It lies between two recorded programs, or is the command itself."""
    words = [static, "runs_and_works", app, "hot"]
    for recording in (record("sh", "-c", '"$@"; true', "sh", *words), launch(*words)):
        assert "statically linked" in warnings(recording)["unrecorded-processes"]
        assert total_of(recording, "[unrecorded]") == pytest.approx(110 * MS, abs=10 * MS)


def test_an_exec_that_escapes_is_named_even_where_its_time_is_unknown(app, record, launch):
    words = ["env", "-i", app, "hot"]
    assert "missing from the totals" in warnings(record(*words))["unrecorded-processes"]
    recording = launch(*words)
    assert "LD_PRELOAD" in warnings(recording)["unrecorded-processes"]
    assert total_of(recording, "[unrecorded]") == pytest.approx(105 * MS, abs=5 * MS)
    assert recording.json("info")["run"]["elapsed_ns"] >= 100 * MS


def test_children_from_before_the_run_are_no_part_of_it(app, tmp_path):
    run(["sh", "-c", f"{app} hot; LD_PRELOAD={LIBRARY} exec {app} hot"], cwd=tmp_path)
    assert total_of(Recording(tmp_path / "profinj.data", "", "", 0), "[unrecorded]") == 0


def test_filters_and_single_dumps_do_not_turn_recorded_children_into_unrecorded(app, record):
    recording = record(app, "runs_and_works", app, "hot")
    rows = recording.report("cpu", "process")["rows"]
    assert len(rows) == 2
    for row in rows:
        assert recording.report("cpu", "function", "--pid", row["pid"])["total"] == row["self"]
    for dump in recording.dumps():
        assert "[unrecorded]" not in profinj("report", "--by", "function", dump).stdout


@pytest.mark.parametrize("children", ["on", "force"])
def test_exec_with_bad_pointers_still_fails_cleanly(app, record, children):
    assert "unrecorded-processes" not in warnings(
        record(app, "execs_with_bad_pointers", CHILDREN=children))


def test_a_recording_of_nothing_hides_the_run_before_it(app, static, launch, tmp_path):
    launch(app, "hot")
    launch(static, "hot")
    result = profinj("report", cwd=tmp_path, status=1)
    assert "nothing was recorded" in result.stderr and "statically linked" in result.stderr
    assert result.stdout == ""
    assert total_of(launch(app, "hot"), "hot") > 0


def test_an_exit_that_the_parent_saw_is_no_crash(app, record, launch):
    words = [app, "exits_by_system_call"]
    for recording in (launch(*words, status=7), record("sh", "-c", '"$@"; true', "sh", *words)):
        assert "no-exit" not in warnings(recording)
        assert 7 in [process["exit_status"] for process in recording.json("info")["processes"]]


@pytest.mark.analyzer
def test_a_damaged_exit_note_does_no_harm(app, launch):
    recording = launch(app, "hot")
    (note,) = recording.path.glob("*/*.exit")
    whole, chance = note.read_bytes(), random.Random(1)
    for _ in range(20):
        at = chance.randrange(len(whole))
        note.write_bytes(whole[:at] + chance.choice([b"9" * 12, b"-", b"\0", b"\n"])
                         + whole[chance.randint(at, at + 20):])
        assert total_of(recording, "hot") > 0


def test_a_live_process_lasts_until_now_and_ends_idle(app, tmp_path):
    recording = Recording(tmp_path, "", "", 0)
    with subprocess.Popen([app, "works_then_idles"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=environment(LD_PRELOAD=LIBRARY, PROFINJ_OUT=tmp_path)) as program:
        assert program.stdout.readline() == b"idle\n"
        time.sleep(0.5)
        elapsed_ns = recording.json("info")["run"]["elapsed_ns"]
        steps = recording.json("timeline")["rows"]
    assert elapsed_ns >= 600 * MS
    idle = [step for step in steps if step["start_ns"] >= steps[-1]["end_ns"] - 450 * MS]
    assert idle and not any(step["cpu_ns"] for step in idle)


def test_notification_threads_are_sampled(app, record):
    recording = record(app, "is_notified_in_threads")
    assert total_of(recording, "on_notification") == pytest.approx(recording.truth()["notified"],
                                                                   rel=0.2)
