"""The library beside file locks, sandboxes, jumps, shared memory and a ring that keeps turning."""

import os

import pytest
from chains import warnings_of
from harness import LIBRARY, Recording, need, profinj, run

pytestmark = pytest.mark.usefixtures("cache")


@pytest.fixture
def app(build):
    return build("side_effects.c")


@pytest.mark.parametrize("case", ["locks_own_file", "sandboxed", "refuses_prctl"])
def test_handing_a_module_to_the_recorder_does_no_harm(app, tmp_path, case):
    profinj("record", "--out", tmp_path / "data", "--", app, case)
    assert "compute" in Recording(tmp_path / "data", "", "", 0).functions()


def test_wall_mode_reads_stacks_under_seccomp(app, record):
    recording = record(app, "sandboxed", app, "naps", MODE="wall")
    assert recording.functions("wall")["naps"]["total"] > 150e6


def test_the_environment_survives_a_jump_out_of_system(app, record):
    record(app, "jumps_out_of_system", CHILDREN="force")


def test_a_child_of_clone_leaves_its_running_parent_alone(app, record):
    assert "damaged-dump" not in warnings_of(record(app, "execs_beside_parent", HZ=5000).report())


def test_a_running_dump_on_overlayfs_is_not_taken_for_ended(app, tmp_path):
    script = ("mount -t tmpfs none . && cd $PWD && mkdir lower upper work merged && "
              "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged && "
              'cd merged && "$@"')
    on_overlay = [need("unshare"), "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if run([*on_overlay, "true"], status=None, cwd=tmp_path).returncode != 0:
        pytest.skip("this user may not mount an overlay")
    # The first process is exempt, so the inner shell looks at its dump after others have started.
    inner = "env true; env true; stat -c %s profinj.data/*/*.$$.*.profinj; true"
    result = run([*on_overlay, "env", f"LD_PRELOAD={LIBRARY}", "PROFINJ_KEEP=1MB",
                  "sh", "-c", 'sh -c "$0"; true', inner], cwd=tmp_path)
    assert max(int(size) for size in result.stdout.split()) == 1 << 20


def test_a_wait_that_outlasts_the_ring_keeps_its_stack(app, record):
    recording = record(app, "waits_through_many_stacks", KEEP="256K", MODE="heap,locks",
                       HEAP="exact")
    stacks = [frames for frames, _ in recording.stacks("lock-wait")]
    assert any("waits_long" in frames for frames in stacks), stacks


def test_python_functions_keep_their_names_when_the_table_is_full(record):
    script = """if True:
        def churn(count):
            for i in range(count):
                exec(compile("bytearray(200000)", f"<{i}>" + "x" * 200, "exec"))
        def late():
            bytearray(200000)
        churn(1000)
        for _ in range(20):
            late()
            churn(200)
        late()"""
    recording = record(need("/usr/bin/python3"), "-c", script, KEEP="256K", MODE="heap")
    assert any(name.startswith("late") for name in recording.functions("alloc"))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the figures are those of x86-64")
@pytest.mark.parametrize("settings", [{}, {"PERF": "off"}, {"KEEP": "10m"}])
def test_hooks_need_no_more_stack_than_the_manual_says(build, record, settings):
    used = record(build("stack_use.c", "-Wl,-z,now"), **settings).truth()
    # The manual's figures are rounded, and compilers differ by about this much.
    slack = 128
    assert 0 < used["clocks"] <= 1024 and 0 < used["heap"] <= 1024 + slack
    assert 0 < used["mappings"] <= 1536 + slack
