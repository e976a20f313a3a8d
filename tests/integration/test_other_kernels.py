"""Counters on kernels and processors that the test machine lacks, through a mock of each."""

import os

import pytest
from harness import LIBRARY, Recording, need, need_perf, run

FAULTS = 4 * 12000
OWN_FAULTS = 2000  # at most, of the library and libc in two processes


@pytest.fixture
def record_on(build, tmp_path):
    need_perf()
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("the workload needs two CPUs")

    def record_command(kernel, *launcher, **settings):
        run([*launcher, build("measuring/mock_kernel.c"), kernel, "env", f"LD_PRELOAD={LIBRARY}",
             build("measuring/spread_faults.c")], cwd=tmp_path,
            env={f"PROFINJ_{name}": value for name, value in settings.items()})
        return Recording(tmp_path / "profinj.data", "", "", 0)

    return record_command


def counter(recording, name):
    (row,) = [row for row in recording.json("stat")["rows"] if row["name"] == name]
    return row


def test_counts_without_inherit_thread(record_on):
    recording = record_on("old", MODE="cpu", COUNTERS="minor-faults", CALLS="touch")
    assert FAULTS <= counter(recording, "minor-faults")["value"] <= FAULTS + OWN_FAULTS
    assert recording.functions()["touch"]["calls"] == 4


def test_hybrid_processor(record_on, tmp_path):
    if run([need("unshare"), "-rm", "true"], status=None).returncode:
        pytest.skip("user namespaces are refused")
    devices = tmp_path / "devices"
    for name, pmu_type in {"cpu_core": 4, "cpu_atom": 10}.items():
        (devices / name).mkdir(parents=True)
        (devices / name / "type").write_text(f"{pmu_type}\n")
    mount = 'mount --bind "$0" /sys/bus/event_source/devices && exec "$@"'
    recording = record_on("hybrid", "unshare", "-rm", "sh", "-c", mount, devices, MODE="cpu",
                          COUNTERS="cycles", EVENT="instructions@10000")
    assert FAULTS <= counter(recording, "cycles")["value"] <= FAULTS + OWN_FAULTS
    assert FAULTS <= recording.report("event")["total"] <= FAULTS + OWN_FAULTS
    assert recording.functions("event")["touch"]["samples"] >= 2
