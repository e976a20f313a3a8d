"""`profinj doctor`, and the faults of a machine or its settings that the library must name."""

import json
import shutil

import pytest
from harness import ANALYZER, LIBRARY, need, need_perf, profinj, run


@pytest.fixture
def doctor(tmp_path):
    """Returns the checks by name, and asserts that no file was left."""
    home = tmp_path / "home"
    home.mkdir()

    def run_doctor(*launcher, analyzer=ANALYZER, status=0, **variables):
        places = {"HOME": home, "TMPDIR": home, "XDG_CACHE_HOME": home}
        result = run([*launcher, analyzer, "doctor", "--format", "json"], status=status, cwd=home,
                     env=places | variables)
        assert not list(home.iterdir())
        return {check["name"]: check for check in json.loads(result.stdout)["checks"]}

    return run_doctor


def test_doctor_passes_here_even_when_stripped(doctor, tmp_path):
    need_perf()
    stripped = tmp_path / "bin" / "profinj"
    stripped.parent.mkdir()
    run([need("strip"), "-o", stripped, ANALYZER])
    (tmp_path / "preload").symlink_to(LIBRARY.parent)
    checks = doctor(analyzer=stripped, PATH="/nonexistent", PROFINJ_MODE="heap", PROFINJ_DEPTH=2,
                    PROFINJ_OUT="~/not/yet")
    assert list(checks) == ["stacks", "lines", "perf", "tick", "output", "libc"]
    assert all(checks[name]["ok"] for name in ("stacks", "lines", "perf", "output")), checks
    assert str(tmp_path / "home" / "not" / "yet") in checks["output"]["text"]


@pytest.mark.parametrize("error, remedy", [("EACCES", "perf_event_paranoid"), ("EPERM", "seccomp")])
def test_doctor_names_what_refuses_perf(doctor, tmp_path, error, remedy):
    checks = doctor(need("strace"), "-fo", tmp_path / "trace", "-e", "trace=perf_event_open", "-e",
                    f"inject=perf_event_open:error={error}", ASAN_OPTIONS="detect_leaks=0")
    assert not checks["perf"]["ok"] and remedy in checks["perf"]["text"]


def test_doctor_follows_the_settings(doctor):
    checks = doctor(PROFINJ_PERF="off", PROFINJ_OUT="/proc/out")
    assert not checks["perf"]["ok"] and "PROFINJ_PERF" in checks["perf"]["text"]
    assert not checks["output"]["ok"] and "PROFINJ_OUT" in checks["output"]["text"]


def test_doctor_fails_without_samples(doctor):
    checks = doctor(need("prlimit"), "--sigpending=0", status=1, PROFINJ_PERF="off")
    assert not any(checks[name]["ok"] for name in ("stacks", "lines", "tick"))
    assert "ulimit -i" in checks["tick"]["text"]


def test_doctor_fails_with_a_library_that_records_nothing(doctor, tmp_path):
    shutil.copy(ANALYZER, tmp_path / "profinj")
    run([need("gcc"), "-shared", "-xc", "/dev/null", "-o", tmp_path / "libprofinj.so"])
    checks = doctor(analyzer=tmp_path / "profinj", status=1)
    assert not checks["stacks"]["ok"] and not checks["lines"]["ok"]


def test_file_system_without_shared_mappings(doctor, build, tmp_path):
    launcher = build("no_shared_mappings.c")
    result = run([launcher, "env", f"LD_PRELOAD={LIBRARY}", "sh", "-c", "/bin/echo ran; true"],
                 cwd=tmp_path)
    assert result.stdout == "ran\n"
    (line,) = result.stderr.splitlines()
    assert "no shared mappings" in line and "PROFINJ_OUT" in line
    assert "no shared mappings" in doctor(launcher, status=1)["output"]["text"]


def test_tilde_is_the_home_directory(record, tmp_path):
    home = tmp_path / "home"
    here = {"env": {"HOME": home}, "cwd": tmp_path}
    record("true", OUT="~/a", env={"HOME": home})
    assert profinj("record", "--report", "--out=~/b", "true", **here).stdout
    assert profinj("record", "--report", "true", cwd=tmp_path,
                   env={"HOME": home, "PROFINJ_OUT": "~/c"}).stdout
    profinj("report", "~/a", "--input=~/b", "-o~/report.txt", **here)
    assert sorted(path.name for path in home.iterdir()) == ["a", "b", "c", "report.txt"]
    assert "HOME" in record("true", OUT="~/a", env={"HOME": ""}).stderr
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize("path", ["out\r", '"out"', "'/tmp/out'"])
def test_mistyped_path_gets_a_message(record, tmp_path, path):
    message = "no quotes around it and no carriage return"
    assert message in record("true", OUT=path).stderr
    assert message in profinj("record", "--out", path, "true", status=2, cwd=tmp_path).stderr
    assert message in profinj("report", "-o", path, status=2, cwd=tmp_path).stderr
    assert message in profinj("report", path, status=1, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["profinj.data"]
