"""Many processes in one run: the ranks of Open MPI, MPICH and Slurm, and several hosts."""

import os
import re
import shlex

import pytest
from harness import LIBRARY, Recording, need, run

MS = 1e6


def assert_ranks(recording):
    """uneven_ranks.c works for 100, 200 and 300 ms. A sample may straddle its start or end."""
    assert len(list(recording.path.iterdir())) == 1
    assert sorted(row["rank"] for row in recording.report("cpu", "process")["rows"]) == [0, 1, 2]
    (row,) = [row for row in recording.report()["rows"] if row["function"] == "solve"]
    spread = [row[f"total_rank_{name}"] for name in ("min", "mean", "max")]
    assert spread == pytest.approx([100 * MS, 200 * MS, 300 * MS], abs=30 * MS)
    overview = re.search(r"Over 3 ranks: min (\S+) ms, mean (\S+) ms, max (\S+) ms in solve",
                         recording.text("report"))
    assert [float(ms) * MS for ms in overview.groups()] == pytest.approx(
        [row[f"rank_{name}"] for name in ("min", "mean", "max")], abs=MS)
    (host,) = recording.report("cpu", "host")["rows"]
    assert host["self"] == recording.report()["total"]


def test_mpirun(build, tmp_path):
    # Open MPI 5 ends at once, with no message, if its daemon is limited to the loopback interface.
    is_version_4 = "(Open MPI) 4." in run([need("mpirun"), "--version"]).stdout
    interface = ["--mca", "oob_tcp_if_include", "lo"] if is_version_4 else []
    run(["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-np", 3,
         *interface, "-x", f"LD_PRELOAD={LIBRARY}", build("uneven_ranks.c")], cwd=tmp_path)
    assert_ranks(Recording(tmp_path / "profinj.data", "", "", 0))


def test_mpich(build, tmp_path):
    """Two jobs at once and then a third, whose ranks are behind a wrapper."""
    job = shlex.join([need("mpiexec.hydra"), "-launcher", "fork", "-iface", "lo", "-n", "3"])
    rank = shlex.join(["env", f"LD_PRELOAD={LIBRARY}", str(build("uneven_ranks.c"))])
    run(["sh", "-c", f"{job} {rank} & {job} {rank}; wait; {job} timeout 100 {rank}"], cwd=tmp_path)
    runs = list((tmp_path / "profinj.data").iterdir())
    assert len(runs) == 3
    for path in runs:
        rows = Recording(path, "", "", 0).report("cpu", "process")["rows"]
        assert sorted(row["rank"] for row in rows) == [0, 1, 2]


def test_other_pmi_launchers(build, tmp_path):
    job = 'for n in 0 1 2; do PMI_RANK=$n LD_PRELOAD="$0" "$1" & done; wait'
    for _ in range(2):
        run(["sh", "-c", job, LIBRARY, build("uneven_ranks.c")], cwd=tmp_path)
    assert [len(list(path.glob("*.profinj")))
            for path in (tmp_path / "profinj.data").iterdir()] == [3, 3]


def test_slurm(build, tmp_path):
    for rank in range(3):
        run([build("uneven_ranks.c")], cwd=tmp_path,
            env={"LD_PRELOAD": LIBRARY, "SLURM_JOB_ID": 77, "SLURM_STEP_ID": 0, "SLURM_STEPID": 0,
                 "SLURM_NTASKS": 3, "SLURM_PROCID": rank})
    assert_ranks(Recording(tmp_path / "profinj.data", "", "", 0))


def test_hosts_merge_by_module_and_break_down(build, record):
    first, recording = (record(build("uneven_ranks.c"), env={"SLURM_PROCID": n}) for n in (0, 1))
    (moved,), (kept,) = first.dumps(), recording.dumps()
    host = os.uname().nodename.encode()
    (kept.parent / f"other.{moved.name}").write_bytes(
        moved.read_bytes().replace(host.ljust(72, b"\0"), b"other".ljust(72, b"\0"), 1))
    hosts = recording.report("cpu", "host")["rows"]
    assert [row["host"] for row in hosts] == [host.decode(), "other"]
    (row,) = [row for row in recording.report()["rows"] if row["function"] == "solve"]
    assert row["total"] == pytest.approx(300 * MS, abs=30 * MS)
