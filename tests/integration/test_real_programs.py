"""Real programs and runtimes give the results under the library that they give bare."""

import subprocess
import sys
import time

import pytest
from harness import (ANALYZER, LIBRARY, RATES, ROOT, TIMEOUT, WORKLOADS, Recording, environment,
                     need, run)

RUNTIMES = WORKLOADS / "runtimes"

every_rate = pytest.mark.parametrize(
    "rate", ["default", pytest.param("highest", marks=pytest.mark.slow)])


def assert_sampled(recording):
    report = recording.report("cpu", "module")
    unsampled = sum(row["self"] for row in report["rows"] if "unsampled" in row["module"])
    assert report["samples"] >= 3 and unsampled < report["total"] / 2


def compile_go(directory):
    run([need("go"), "build", "-o", directory / "program", RUNTIMES / "calls_c.go"])
    return [directory / "program"]


def compile_rust(directory):
    run([need("rustc"), "-O", "-o", directory / "program", RUNTIMES / "panics.rs"])
    return [directory / "program"]


def compile_java(directory):
    run([need("javac"), "-d", directory, RUNTIMES / "Signals.java"])
    return ["java", "-cp", directory, "Signals"]


GIT = """
    export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=test
    cd "$(mktemp -d -p .)" && git init -q
    for i in 1 2 3 4; do
        for file in a b c; do seq "$i" 3 200000 | sed "s/^/$file/" >"$file"; done
        git add . && git commit -qm "$i"
    done
    git -c pack.threads=2 gc -q --aggressive && git fsck && git rev-parse 'HEAD^{tree}'
"""

PIPELINE = "seq 300000 | rev | sort --parallel=2 -S 10M | uniq | sha256sum; yes | head -n 1"

COMMANDS = {
    "pipeline":
    lambda _: ["bash", "-c", PIPELINE],
    "git":
    lambda _: ["bash", "-ec", GIT],
    "python":
    lambda _: [sys.executable, "-B", RUNTIMES / "pool.py"],
    "node":
    lambda _: [need("node"), RUNTIMES / "workers.js"],
    "java":
    compile_java,
    "sbcl":
    lambda _: [
        need("sbcl"), "--noinform", "--no-userinit", "--non-interactive", "--load", RUNTIMES /
        "collector.lisp"
    ],
    "rust":
    compile_rust,
    "cgo":
    compile_go,
}


@every_rate
@pytest.mark.parametrize("name", COMMANDS)
def test_gives_the_same_output(record, tmp_path, name, rate):
    command = COMMANDS[name](tmp_path)
    bare = run(command, cwd=tmp_path)
    recording = record(*command, **RATES[rate])
    assert recording.stdout == bare.stdout != ""
    # An SBCL whose frames cannot be read gets one message, by design.
    unknown_sbcl = "profinj: cannot read the frames of this SBCL"
    assert "profinj:" not in recording.stderr.replace(unknown_sbcl, "", 1)
    assert len(list(recording.path.iterdir())) == 1, "a child has begun a run of its own"
    assert_sampled(recording)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@every_rate
def test_redis_serves_and_saves(tmp_path, rate):
    def ask(*words):
        return run(["redis-cli", "-s", "socket", *words], status=None, cwd=tmp_path).stdout

    settings = {f"PROFINJ_{name}": value for name, value in RATES[rate].items()}
    # The server and the checker are one program. Debian has the first name only with the service.
    server = subprocess.Popen(
        ["redis-server", "--port", "0", "--unixsocket", "socket", "--save", ""],
        executable=need("redis-check-rdb"),
        env=environment(LD_PRELOAD=LIBRARY, **settings), cwd=tmp_path, stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: ask("ping") == "PONG\n")
        load = [
            "redis-benchmark", "-s", "socket", "-n", "20000", "-P", "10", "-c", "10", "-q", "-t",
            "incr,lpush"
        ]
        run(load, cwd=tmp_path)
        assert "started" in ask("bgsave")
        run(load, cwd=tmp_path)
        # Brief requests can all be served between the kernel's ticks; this one cannot.
        assert ask("eval", "for i = 1, 4e7 do end return 1", 0) == "1\n"
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"))
        assert ask("get", "counter:__rand_int__") == ask("llen", "mylist") == "40000\n"
        assert "looks OK" in run(["redis-check-rdb", tmp_path / "dump.rdb"]).stdout
        ask("shutdown", "nosave")
        assert server.wait(TIMEOUT) == 0
    finally:
        server.kill()
    recording = Recording(tmp_path / "profinj.data", "", "", 0)
    assert len(recording.dumps()) >= 2
    assert_sampled(recording)


@pytest.mark.slow
def test_parallel_build_of_this_project(record, tmp_path):
    env = {"CCACHE_DISABLE": 1}
    directory, products = tmp_path / "build", ["preload/libprofinj.so", "analyzer/profinj"]
    run([need("meson"), "setup", directory, ROOT], env=env)
    build = ["ninja", "-j4", "-C", directory, *products]
    run(build, env=env, timeout=4 * TIMEOUT)
    bare = [(directory / product).read_bytes() for product in products]
    run(["ninja", "-C", directory, "clean"])
    recording = record(*build, env=env, options={"timeout": 4 * TIMEOUT})
    assert [(directory / product).read_bytes() for product in products] == bare
    assert len(recording.dumps()) > 500
    assert "cc1" in run([ANALYZER, "report", "--by", "module", recording.path]).stdout
