"""`profinj record`: it stands where the bare command stood, and explains what it cannot profile."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ANALYZER, LIBRARY, ROOT, TIMEOUT, Recording, environment, need, profinj, run

SOURCE = "call_graph.c"
# A shell would sleep through a signal that came just before its `read`.
NAPS = f"for nap in $(seq {10 * TIMEOUT}); do sleep 0.1; done"


@pytest.fixture
def launch(tmp_path):
    def launch_command(*words, analyzer=ANALYZER, **options):
        result = run([analyzer, "record", *words], cwd=tmp_path, **options)
        return Recording(tmp_path / "profinj.data", result.stdout, result.stderr, result.returncode)

    return launch_command


def variables(recording):
    return dict(entry.split("=", 1) for entry in recording.stdout.split("\0") if entry)


def start_shell(tmp_path, script):
    """Returns once the script has printed a line. A shell cannot trap what `nohup` ignores."""
    process = subprocess.Popen(["env", "--default-signal", ANALYZER, "record", "sh", "-c", script],
                               cwd=tmp_path, text=True, env=environment(), stdin=subprocess.PIPE,
                               stdout=subprocess.PIPE)
    return process, process.stdout.readline()


def test_program_is_profiled_and_keeps_its_streams(launch, build):
    recording = launch("--heap", "exact", "sh", "-c", f"{build(SOURCE)} 0; cat; echo $0 >&2", "-h",
                       input="text")
    assert (recording.stdout, recording.stderr) == ("text", "-h\n")
    assert recording.functions("alloc")["shared"]["self"] == 40000


def test_options_take_the_place_of_variables(launch):
    seen = variables(launch("--hz=1000", "--max-size", "2 MiB", "--no-children", "-o", "a b", "--",
                            "env", "-0", env={"PROFINJ_HZ": 5, "PROFINJ_DEPTH": 9}))
    assert [seen[f"PROFINJ_{name}"] for name in ("HZ", "MAX_SIZE", "CHILDREN", "DEPTH")] == [
        "1000", "2 MiB", "off", "9"]
    assert seen["PROFINJ_OUT"].endswith("a b")


def test_wrong_usage_starts_nothing(launch, tmp_path):
    assert "1 to 10000" in launch("--hz", "0", "touch", "ran", status=2).stderr
    assert "did you mean '--heap'" in launch("--haep", "exact", "touch", "ran", status=2).stderr
    assert "needs a program" in launch("--", status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 2", 2), ("exit 255", 255), ("kill -TERM $$", -signal.SIGTERM),
    ("kill -KILL $$", -signal.SIGKILL), ("kill -PIPE $$", -signal.SIGPIPE),
    ("ulimit -c 0; kill -SEGV $$", -signal.SIGSEGV)])
def test_ends_as_the_program_does(launch, script, status):
    assert launch("sh", "-c", script, status=status).stderr == ""


def test_program_that_cannot_start(launch, tmp_path):
    (tmp_path / "plain").write_text("")
    (tmp_path / "orphan").write_text("#!/no/such/interpreter\n")
    (tmp_path / "orphan").chmod(0o755)
    for name, status, cause in [("no-such-program", 127, "not found"), ("plain", 127, "'./plain'"),
                                ("./plain", 126, "Permission denied"),
                                ("./orphan", 127, "interpreter")]:
        (line,) = launch(name, status=status).stderr.splitlines()
        assert name in line and cause in line


def test_only_a_file_in_path_can_be_one_that_cannot_run(launch, tmp_path):
    """A directory of the program's name fails as a closed directory of PATH does, even for root."""
    (tmp_path / "bin" / "absent").mkdir(parents=True)
    (tmp_path / "bin" / "plain").write_text("")
    variables = {"PATH": tmp_path / "bin"}
    assert "not found" in launch("absent", status=127, env=variables).stderr
    assert "Permission denied" in launch("plain", status=126, env=variables).stderr


@pytest.mark.parametrize("name", ["TERM", "HUP", "USR1"])
def test_signal_is_passed_on(tmp_path, name):
    process, _ = start_shell(tmp_path, f"trap 'exit 42' {name}; echo ready; {NAPS}")
    with process:
        process.send_signal(signal.Signals["SIG" + name])
        assert process.wait(TIMEOUT) == 42


def test_ctrl_c_reaches_the_program_once_and_ends_both(tmp_path):
    """A second interrupt would be passed on before the SIGUSR1 that follows it."""
    script = ("import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [s.SIGINT, s.SIGUSR1]);"
              "print('ready'); s.sigwait([s.SIGINT]); print('first');"
              "print(s.sigwait([s.SIGINT, s.SIGUSR1]).name); s.signal(s.SIGINT, s.SIG_DFL);"
              "s.raise_signal(s.SIGINT); s.pthread_sigmask(s.SIG_UNBLOCK, [s.SIGINT])")
    keyboard, terminal = pty.openpty()
    with (open(keyboard, "rb") as screen,
          subprocess.Popen([need("setsid"), "--ctty", ANALYZER, "record", sys.executable, "-uc",
                            script], stdin=terminal, stdout=subprocess.PIPE, stderr=terminal,
                           cwd=tmp_path, env=environment(), text=True) as process):
        os.close(terminal)
        assert process.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.readline() == "first\n"
        process.send_signal(signal.SIGUSR1)
        assert process.stdout.readline() == "SIGUSR1\n"
        assert process.wait(TIMEOUT) == -signal.SIGINT
        assert b"profinj report profinj.data/" in screen.readline()


def test_killing_it_kills_the_program(tmp_path):
    process, _ = start_shell(tmp_path, "echo ready; read line; echo survived")
    with process:
        process.kill()
        process.wait(TIMEOUT)
        process.stdin.close()
        assert process.stdout.read() == ""


def test_program_inherits_signals_and_descriptors_as_they_were(tmp_path):
    def odd_state():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    # A profiled `ls` that meets a tick would also list a descriptor that the library opened in it.
    for probe in [["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"],
                  ["env", "-u", "LD_PRELOAD", "ls", "/proc/self/fd"]]:
        bare, launched = (run([*launcher, *probe], cwd=tmp_path, preexec_fn=odd_state).stdout
                          for launcher in ([], [ANALYZER, "record", "--no-perf", "--"]))
        assert launched == bare


def test_existing_preload_is_kept_and_the_library_is_there_once(launch):
    seen = variables(launch("env", "-0", env={"LD_PRELOAD": f"libm.so.6 {LIBRARY}:libz.so.1"}))
    assert seen["LD_PRELOAD"] == f"{LIBRARY}:libm.so.6:libz.so.1"


@pytest.mark.parametrize("name", ["with space", "with:colon", "$ORIGIN"])
def test_library_whose_path_cannot_be_preloaded(launch, tmp_path, name):
    for file in (ANALYZER, LIBRARY):
        (tmp_path / name).mkdir(exist_ok=True)
        shutil.copy(file, tmp_path / name)
    for _ in range(2):
        recording = launch("true", analyzer=tmp_path / name / "profinj",
                           env={"XDG_RUNTIME_DIR": tmp_path})
        assert recording.stderr == ""
    assert len(recording.dumps()) == 2


def test_inside_a_profiled_shell_it_begins_a_new_run(record, tmp_path):
    shell = record("sh", "-c", f"'{ANALYZER}' record true; exit 0")
    assert len(list(shell.path.iterdir())) == 2


def test_profinj_can_profile_itself(launch):
    recording = launch(ANALYZER, "--version")
    assert [row["process"] for row in recording.report("cpu", "process")["rows"]] == ["profinj"]


def test_dump_of_a_killed_program_is_cut_and_a_live_one_is_not(launch, build, tmp_path):
    os.mkfifo(tmp_path / "ready")
    os.mkfifo(tmp_path / "done")
    recording = launch("sh", "-c", "sh -c 'echo $$ >ready; read line <done' >&- 2>&- &"
                       "read pid <ready; echo $pid $$; kill -KILL $$", status=-signal.SIGKILL)
    try:
        alive, killed = ([dump.stat().st_size for dump in recording.dumps()
                          if dump.name.split(".")[-3] == pid] for pid in recording.stdout.split())
    finally:
        (tmp_path / "done").write_text("\n")
    assert max(killed) < 1 << 20 < max(alive)
    assert "damaged" not in json.dumps(recording.report()["warnings"])


def test_run_can_be_read_after_its_binary_is_gone(launch, build, tmp_path, cache):
    shutil.copy(build(SOURCE), tmp_path / "app")
    recording = launch("--heap", "exact", "./app", "0")
    (tmp_path / "app").unlink()
    assert recording.functions("alloc")["shared"]["self"] == 40000


def test_report_follows_the_run(launch, build):
    launch("true")
    recording = launch("--report", "sh", "-c", f"{build(SOURCE)} 2; exit 7", status=7)
    assert "shared" in recording.stdout


def test_static_program_is_explained_and_its_children_share_a_run(launch, build, tmp_path):
    source = tmp_path / "static.c"
    source.write_text('#include <stdlib.h>\nint main(void) {\n'
                      'return system("echo ran >&2") + system("true") + 5; }')
    program = build(source, "-static")
    recording = launch(program, status=5)
    assert re.fullmatch(r"profinj: .* statically linked.*\nran\n", recording.stderr)
    assert len(recording.dumps()) >= 2 and len(list(recording.path.iterdir())) == 1

    (tmp_path / "script").write_text(f"#! {program} argument\n")
    (tmp_path / "script").chmod(0o755)
    assert "statically linked" in launch("./script", status=5).stderr
    assert launch("--quiet", program, status=5).stderr == "ran\n"
    assert launch("/lib64/ld-linux-x86-64.so.2", need("true")).stderr == ""


def test_program_with_asan_is_explained_and_runs_as_it_would(launch, build):
    program = build(SOURCE, "-fsanitize=address")
    if run([program, "0"], status=None).returncode != 0:
        pytest.skip("-fsanitize=address does not work on this machine")
    (line,) = launch(program, "0").stderr.splitlines()
    assert "AddressSanitizer" in line


def test_setuid_program_is_explained(launch, tmp_path):
    status = Path("/proc/self/status").read_text()
    if os.getuid() != 0 or os.statvfs(tmp_path).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in status:
        pytest.skip("a setuid program of another user cannot be made here")
    program = shutil.copy(need("true"), tmp_path)
    os.chmod(program, 0o4755)
    assert launch(program).stderr == ""
    os.chown(program, 65534, -1)
    os.chmod(program, 0o4755)
    assert "is setuid" in launch(program).stderr


def test_settings_page_agrees_with_the_table():
    options = " ".join(profinj("record", "--help").stdout.split("Options:")[1].split())
    table = [(variable, option, default) for option, default, variable in re.findall(
        r"(--[a-z-]+)(?:(?! --).)*?(?:\(default: ([^)]*)\) )?\[(PROFINJ_\w+)\]", options)]
    page = re.findall(r"^\| `(PROFINJ_\w+)` \| `(\S+)` \| (?:none|`?(.*?)`?) \|",
                      (ROOT / "docs" / "settings.md").read_text(), re.M)
    assert table and page == table
