"""Settings, where dumps go, which processes join a run, and when recording is on."""

import os
import pty
import re
import shlex
import stat
import subprocess

import pytest
from harness import ANALYZER, LIBRARY, Recording, environment, run

EXPORTS = """
    malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign pvalloc valloc
    mmap mmap64 mremap munmap brk sbrk dlclose pthread_create thrd_create fork _exit _Exit
    quick_exit execl execle execlp execv execve execvp execvpe fexecve popen posix_spawn
    posix_spawnp system sigaction __sigaction signal bsd_signal ssignal sysv_signal __sysv_signal
    sigignore sigset sigaltstack __monstartup monstartup moncontrol profil sprofil pthread_sigmask
    sigprocmask sigblock sigsetmask sighold sigrelse sigpending signalfd sigtimedwait sigwait
    sigwaitinfo longjmp _longjmp siglongjmp __longjmp_chk sigsuspend ppoll __ppoll_chk pselect
    epoll_pwait close dup dup2 dup3 fcntl fcntl64 profinj_begin profinj_end profinj_measure
    profinj_pause profinj_resume profinj_alloc profinj_free __cyg_profile_func_enter
    _Fork@GLIBC_2.34 close_range@GLIBC_2.34 closefrom@GLIBC_2.34 execveat@GLIBC_2.34
    wait waitpid wait3 wait4 waitid pclose timer_create mq_notify
    setuid seteuid setreuid setresuid chroot dlopen dlmopen shmat shmdt prctl
    clock_gettime gettimeofday clock sched_yield
    epoll_pwait2@GLIBC_2.35 pidfd_spawn@GLIBC_2.39 pidfd_spawnp@GLIBC_2.39
"""


@pytest.fixture
def phases(build):
    return build("phases.c")


def test_exports_and_dependencies_are_pinned():
    symbols = run(["nm", "--dynamic", "--defined-only", LIBRARY]).stdout
    exported = set(re.findall(r" [^A] (\S+)", symbols))
    operators = {name for name in exported if name.startswith("_Z")}
    assert exported - operators == set(EXPORTS.split())
    assert len(operators) == 20
    needed = re.findall(r"NEEDED +(\S+)", run(["objdump", "-p", LIBRARY]).stdout)
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2", "libpthread.so.0", "libdl.so.2",
                           "librt.so.1"}


def test_default_run_is_silent_private_and_named(tmp_path):
    env = {"LD_PRELOAD": LIBRARY, "SECRET": "hunter2", "PROFINJ_HZ": ""}
    result = run(["sh", "-c", "echo $$"], env=env, cwd=tmp_path, umask=0)
    pid = result.stdout.strip()
    (dump, ) = tmp_path.glob(f"profinj.data/sh-*-{pid}/{os.uname().nodename}.{pid}.0.profinj")
    assert result.stderr == ""
    assert stat.S_IMODE(dump.stat().st_mode) == 0o600 and dump.stat().st_size <= 16384
    assert b"echo $$" in dump.read_bytes() and b"hunter2" not in dump.read_bytes()


@pytest.mark.parametrize("name, value, accepted", [
    ("HZ", "0", "1 to 10000"),
    ("MODE", "cpu,disk", "cpu, wall, heap, faults and locks"),
    ("HEAP", "12 parsecs", "exact"),
    ("SIGNAL", "KILL", "a signal"),
    ("RUN", "a/b", "without '/'"),
    ("TOGGLE", "prof", "other than"),
    ("HERTZ", "100", "HZ"),
    ("DEPTH", "\x1b[2J\n", "2 to 65536"),
])
def test_bad_setting_gets_one_line_for_the_whole_run(record, name, value, accepted):
    recording = record("sh", "-c", "/bin/true; /bin/true", **{name: value})
    (line, ) = recording.stderr.splitlines()
    assert f"PROFINJ_{name}" in line and accepted in line and line.isprintable()
    assert recording.json("info")["settings"]["HZ"] == "250"
    assert record("true", QUIET="Yes", **{name: value}).stderr == ""


def test_none_turns_off_what_is_off_by_default_and_can_name_a_run(record):
    recording = record("true", RUN="none", EVENT="none", COUNTERS=" None", DELAY="none",
                       DURATION="NONE", TOGGLE="none")
    assert recording.stderr == "" and recording.dumps()[0].parent.name == "none"


def test_relative_paths_hold_for_children(tmp_path):
    env = {"LD_PRELOAD": os.path.relpath(LIBRARY, tmp_path), "PROFINJ_OUT": "a b/ü"}
    (tmp_path / "deep" / "down").mkdir(parents=True)
    result = run(["bash", "-c", "cd deep/down; exec /bin/true"], env=env, cwd=tmp_path)
    assert result.stderr == ""
    assert len(list(tmp_path.glob("a b/ü/*/*.profinj"))) == 2
    assert len(list(tmp_path.glob("a b/ü/*"))) == 1


def test_processes_given_one_name_join_one_run(record, tmp_path):
    for _ in range(2):
        record("true", OUT=tmp_path / "out", RUN="nightly build")
    assert len(list(tmp_path.glob("out/nightly build/*.profinj"))) == 2


def test_children_can_be_left_out(record):
    assert len(record("bash", "-c", "/bin/true; (echo); exit", CHILDREN="off").dumps()) == 1


def test_library_is_idle_in_the_analyzer(tmp_path):
    run([ANALYZER, "--version"], env={"LD_PRELOAD": LIBRARY}, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", [["sh", "-c", "/bin/true; exit"], ["sort", "/dev/null"]])
def test_first_process_ends_with_the_command_to_read_it(tmp_path, command):
    main, terminal = pty.openpty()
    env = environment(LD_PRELOAD=LIBRARY, PROFINJ_OUT="it's here")
    subprocess.run(["setsid", "--wait", "--ctty", *command], env=env, cwd=tmp_path, check=True,
                   stdin=terminal, stderr=terminal)
    (line, ) = os.read(main, 4096).decode().splitlines()
    os.close(main)
    os.close(terminal)
    assert run([ANALYZER, *shlex.split(line.split("run: profinj ")[1])], cwd=tmp_path).stdout


def test_planted_link_is_not_followed(record, tmp_path):
    target = tmp_path / "target"
    target.mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "run").symlink_to(target)
    assert "symbolic link" in record("true", OUT=tmp_path / "out", RUN="run").stderr

    script = 'ln -s "$1/file" "$2/$(uname -n).$$.0.profinj"; LD_PRELOAD=$3 exec true'
    run(["sh", "-c", script, "sh", target, tmp_path / "out", LIBRARY], env={
        "PROFINJ_OUT": tmp_path,
        "PROFINJ_RUN": "out"
    })
    assert not list(target.iterdir()) and list(tmp_path.glob("out/*.1.profinj"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a link to another user")
def test_only_ones_own_link_leads_out_of_a_shared_directory(record, tmp_path):
    target, shared = tmp_path / "target", tmp_path / "shared"
    target.mkdir()
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "out").symlink_to(target)
    os.lchown(shared / "out", 65534, 65534)
    assert "symbolic link" in record("true", OUT=shared / "out" / "below").stderr
    assert not list(target.iterdir())
    os.lchown(shared / "out", 0, 0)
    assert record("true", OUT=shared / "out").stderr == "" and list(target.iterdir())


def recorded_phases(recording):
    found = [
        set(recording.functions(metric)) & {"first", "second", "third"}
        for metric in ("cpu", "alloc")
    ]
    assert found[0] == found[1]
    return found[0]


def test_toggle_pauses_and_resumes_even_when_blocked(phases, record):
    assert recorded_phases(record(phases, "toggles", TOGGLE="SIGUSR2")) == {"first", "third"}


def test_delay_and_duration_select_a_window(phases, record):
    assert recorded_phases(record(phases, "keeps_time", DELAY="2000ms",
                                  DURATION="2s")) == {"second"}


def test_a_run_that_ends_before_its_delay_says_so(record):
    recording = record("true", DELAY="10m")
    assert "PROFINJ_DELAY" in recording.report()["warnings"][0]["text"]
    assert "while recording was paused" in recording.text("memory")


@pytest.mark.parametrize("signal", ["usr2", "RTMIN+3", "16"])
def test_another_sampling_signal(phases, record, signal):
    assert record(phases, "floods", SIGNAL=signal,
                  HZ=2000).functions("cpu")["third"]["samples"] >= 3


@pytest.mark.parametrize("mode, metrics", [("cpu", {"cpu"}),
                                           ("HEAP , faults", {"alloc", "faults"})])
def test_only_the_chosen_modes_are_recorded(phases, record, mode, metrics):
    recorded = set(record(phases, "floods", MODE=mode).json("info")["run"]["metrics"].split(","))
    assert recorded & {"cpu", "wall", "alloc", "faults"} == metrics


def test_dump_can_be_read_while_it_is_written(phases, tmp_path):
    env = environment(LD_PRELOAD=LIBRARY, PROFINJ_OUT=tmp_path)
    recording = Recording(tmp_path, "", "", 0)
    with subprocess.Popen([phases, "waits_for_input"], env=env, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"ready\n"
        assert recorded_phases(recording) == {"first"}
        program.communicate(b"\n")
    assert recorded_phases(recording) == {"first", "second"}
