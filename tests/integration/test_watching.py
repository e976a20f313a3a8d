"""`top` in a real terminal."""

import re
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager

import pytest
from harness import ANALYZER, LIBRARY, Recording, environment, line_of, need, profinj, run


@pytest.fixture
def start(build, tmp_path):
    @contextmanager
    def started(kind, **settings):
        variables = {f"PROFINJ_{name}": value
                     for name, value in ({"OUT": tmp_path / "out"} | settings).items()}
        with subprocess.Popen([build("watched.c"), kind], stdin=subprocess.PIPE, text=True,
                              stdout=subprocess.PIPE,
                              env=environment(LD_PRELOAD=LIBRARY, **variables)) as process:
            assert process.stdout.readline() == "ready\n"
            yield process, Recording(tmp_path / "out", "", "", 0)

    return started


def wait_for(look, pattern):
    deadline = time.monotonic() + 60
    while not re.search(pattern, text := look(), re.M):
        assert time.monotonic() < deadline, f"no {pattern} in:\n{text}"
        time.sleep(0.1)
    return text


@contextmanager
def top_in_tmux(path):
    # The socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        def tmux(*words):
            return run([need("tmux"), "-f", "/dev/null", "-S", f"{directory}/socket", *words],
                       env={"SHELL": "/bin/sh"}).stdout

        def press(keys, pattern):
            if keys:
                tmux("send-keys", *keys.split())
            return wait_for(lambda: tmux("capture-pane", "-p"), pattern)

        command = shlex.join([str(ANALYZER), "top", str(path)])
        tmux("new-session", "-d", "-x", 100, "-y", 20, f"{command}; echo status $?; cat")
        try:
            yield tmux, press
        finally:
            tmux("kill-server")


@pytest.mark.parametrize("settings", [{}, {"KEEP": "1MB"}])
def test_top_follows_keys_and_new_processes(start, settings):
    with start("busy", **settings) as (process, recording), \
            top_in_tmux(recording.path) as (tmux, press):
        press("", r"Processes 1  Threads 2 .* Heap 8\.\d+ MiB  Resident \d")
        press("", r"Where\n.* spin ")
        call = line_of("watched.c", "call of")
        press("Enter", rf"Callers of spin(.|\n)* serve +watched.c:{call}")
        press("Left s", "by function, most total first")
        press("s b m", r"by line, most self(.|\n)*MiB .*watched.c:\d+ +allocate")
        paused = press("p", "PAUSED")
        process.stdin.write("f")
        process.stdin.flush()
        time.sleep(1.5)
        assert press("", "PAUSED") == paused
        press("p t", r"Processes 2(.|\n)*db: late")
        tmux("resize-window", "-x", 40, "-y", 9)
        assert len(press("", r"^q quit.*\.\.\.\n\Z").splitlines()) == 9
        press("q", "status 0")


def test_top_shows_where_a_hung_program_is(start):
    with start("hung", MODE="wall") as (_, recording), top_in_tmux(recording.path) as (_, press):
        stuck = rf"futex +deadlock +watched.c:{line_of('watched.c', 'stuck line')}"
        press("", "Threads 2")
        press("t", stuck)
        press("", r"read +main +watched.c")
        wait_for(lambda: recording.text("top", "--by", "thread"), stuck)
        press("Enter", r"Stack of thread(.|\n)*\[waiting: ")


def test_other_commands_load_neither_curl_nor_ncurses():
    loaded = profinj("--version", env={"LD_DEBUG": "libs"}).stderr
    assert "libc.so" in loaded and not re.search("curl|ncurses|tinfo", loaded)
