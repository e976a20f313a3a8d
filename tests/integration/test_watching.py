"""`top` in a real terminal, and `push` against a loopback mock of Pyroscope's /ingest."""

import gzip
import http.server
import re
import shlex
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse
from contextlib import contextmanager

import pytest
from export_tools import pprof, pprof_top
from harness import ANALYZER, LIBRARY, TIMEOUT, Recording, environment, line_of, need, profinj, run

TOKEN = "a-secret-token"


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


class Ingest(http.server.BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and then 200. None stores and hangs up.

    After a failure it stays down until HEAD requests have used up its `probe_answers`.
    """

    def do_POST(self):
        address = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(address.query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = self.server.answers.pop(0) if self.server.answers else 200
        if self.server.probe_answers and self.server.has_failed:
            answer = self.server.probe_answers[0]
        self.server.has_failed |= answer != 200
        if address.path != "/ingest" or query["format"] != "pprof":
            answer = 404
        if answer in (200, None):
            self.server.stored.append((query, self.headers, body))
        if answer:
            self.send_response(answer)
            self.end_headers()
            self.wfile.write(str(self.headers).encode())

    def do_HEAD(self):
        self.send_response(self.server.probe_answers.pop(0) if self.server.probe_answers else 405)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Ingest) as mock:
        mock.answers, mock.probe_answers, mock.stored = [], [], []
        mock.has_failed = False
        threading.Thread(target=mock.serve_forever, args=(0.05,), daemon=True).start()
        yield mock
        mock.shutdown()


def push(port, recording, *options, status=0):
    result = profinj("push", "--url", f"http://127.0.0.1:{port}", "--interval", "1s", *options,
                     recording.path, status=status,
                     env={"PYROSCOPE_AUTH_TOKEN": TOKEN, "no_proxy": "*"})
    assert TOKEN not in result.stdout + result.stderr
    return result.stderr


def merged(server, directory, kind):
    """The stored profiles of one kind, merged by Go's pprof."""
    paths = []
    for number, (_, _, body) in enumerate(server.stored):
        if kind.encode() in gzip.decompress(body):
            paths.append(directory / f"{number}.pb.gz")
            paths[-1].write_bytes(body)
    result = directory / f"{kind}.pb.gz"
    pprof(paths[0], "-proto", f"-output={result}", *paths[1:])
    return result


@pytest.mark.parametrize("settings", [{}, {"KEEP": "1MB"}])
def test_push_sends_each_sample_once_across_retries_and_restarts(start, server, tmp_path, settings):
    server.answers += [503]
    with start("busy", **settings) as (process, recording):
        wait_for(lambda: push(server.server_port, recording, "--once"), "sent [1-9]")
        closer = threading.Timer(1, process.stdin.close)
        closer.start()
        threading.Thread(target=process.wait, args=(TIMEOUT,)).start()
        push(server.server_port, recording)
    assert not server.answers and "sent 0 " in push(server.server_port, recording)

    query, headers, _ = server.stored[0]
    assert query["name"] == f"watched{{host={socket.gethostname()}}}"
    assert int(query["until"]) - int(query["from"]) == 1
    assert headers["Authorization"] == f"Bearer {TOKEN}"
    sent = pprof_top(merged(server, tmp_path, "nanoseconds"), "cpu", "ns")["serve"][1]
    assert sent == recording.functions()["serve"]["total"]
    sent = pprof_top(merged(server, tmp_path, "alloc_space"), "alloc_space", "B")["allocate"][0]
    assert sent == recording.functions("alloc")["allocate"]["self"]


def test_push_resends_only_what_was_surely_not_stored(record, build, server, tmp_path):
    recording = record(build("watched.c"), "steps", MODE="cpu", env={"PMI_RANK": 3})
    options = "--service", "my shop", "--label", "env=test", "--tenant", "team", "--retries", 0
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "cannot send" in push(closed.getsockname()[1], recording, *options, status=1)
    server.answers += [401, None]
    assert "PYROSCOPE_AUTH_TOKEN" in push(server.server_port, recording, *options, status=1)
    assert "may be lost" in push(server.server_port, recording, *options, status=1)
    assert "sent 0 " in push(server.server_port, recording, *options)

    assert {(query["name"], headers["X-Scope-OrgID"]) for query, headers, _ in server.stored} == {
        (f"my_shop{{host={socket.gethostname()},rank=3,env=test}}", "team")}
    sent = pprof_top(merged(server, tmp_path, "nanoseconds"), "cpu", "ns")["spin"][1]
    assert sent == recording.functions()["spin"]["total"]
    assert "no default" in profinj("push", recording.path, status=2).stderr


@pytest.mark.parametrize("status", [502, 504])
def test_push_loses_one_profile_to_a_server_that_is_down_behind_a_gateway(
        record, build, server, tmp_path, status):
    recording = record(build("watched.c"), "steps", HEAP="exact")
    push(server.server_port, recording, "--state", tmp_path / "other")
    whole, server.stored = [body for _, _, body in server.stored], []
    server.answers += [status]
    server.probe_answers += [status]
    text = push(server.server_port, recording, status=1)
    assert text.count("may be lost") == text.count("trying again") == 1
    assert [body for _, _, body in server.stored] == whole[1:] != []
