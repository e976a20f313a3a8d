"""Runs of a workload with known names and lines, and the real readers of each export."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import ROOT, WORKLOADS, environment, need, profinj, run

SOURCE = "two_phases.c"
WORKER = "worker_whose_name_is_long_enough_to_be_replaced_by_any_text_that_a_test_likes"
BROWSERS = ["chromium", pytest.param("firefox-esr", marks=pytest.mark.slow)]
NODE_MODULES = ROOT / "tests" / "node_modules"


def export(recording, format, *options):
    """Writes an export beside the recording, and returns its path."""
    with tempfile.NamedTemporaryFile(suffix=f".{format}", dir=recording.path.parent,
                                     delete=False) as file:
        profinj("export", "--format", format, "-o", file.name, *options, recording.path)
    return Path(file.name)


def record_renamed(record, directory, *, function, file, thread):
    """Runs the workload with other names for its worker's function and thread, and its file."""
    source = directory / file
    source.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(WORKLOADS / SOURCE, source)
    program = directory / "renamed"
    run([need("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{WORKLOADS}", source,
         "-o", program])
    name = os.fsencode(function).ljust(len(WORKER), b"\0")
    assert len(name) == len(WORKER)
    program.write_bytes(program.read_bytes().replace(WORKER.encode(), name))
    return record(program, thread)


def node_package(name):
    need("node")
    if not (NODE_MODULES / name).is_dir():
        pytest.skip(f"{name} is not installed; run 'npm install' in tests/")
    return NODE_MODULES / name


def browse(scenario, path, *arguments, browser="chromium"):
    """What a scenario of tests/browser saw in a headless browser, which reported no error."""
    node_package("playwright-core")
    result = run(["node", ROOT / "tests" / "browser" / "drive.mjs", need(browser), scenario,
                  path, *arguments])
    return json.loads(result.stdout)


def pprof(path, *options):
    return run([need("go"), "tool", "pprof", *options, path],
               env={"PPROF_TMPDIR": path.parent, "PPROF_BINARY_PATH": path.parent}).stdout


def pprof_top(path, metric, unit, *options):
    """For each name, its flat and cumulative value."""
    text = pprof(path, "-top", "-nodefraction=0", f"-sample_index={metric}", f"-unit={unit}",
                 *options)
    rows = re.findall(r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*?)(?: \(inline\))?$",
                      text, re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def callgrind_annotate(path, *options):
    result = run([need("callgrind_annotate"), "--threshold=100", "--show-percs=no", *options, path],
                 cwd=path.parent)
    assert result.stderr == "", result.stderr
    return result.stdout


def callgrind_costs(path, event, *options):
    """For each function, and for "PROGRAM TOTALS", its cost."""
    text = callgrind_annotate(path, "--auto=no", f"--show={event}", f"--sort={event}", *options)
    costs = {}
    for cost, name in re.findall(r"^ *([\d,]+) +(.*?)(?: \[[^ ]*\])?$", text, re.M):
        function = re.sub(r"^.*?(\.\w+|\?\?\?):", "", name)
        costs[function] = costs.get(function, 0) + int(cost.replace(",", ""))
    return costs


def has_loaded(log):
    return log.exists() and re.search("loaded successfully|Failed to load", log.read_text())


def firefox_functions(path):
    """The rows that the Firefox Profiler's command line gives for the thread that it opens."""
    command = ["node", node_package("@firefox-devtools/profiler-cli") / "dist" / "profiler-cli.js"]
    if run([*command, "--version"], status=None).returncode != 0:
        pytest.skip("this Node.js is too old for the Firefox Profiler's loader")
    # The socket lies in this directory, so its path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as sessions:
        variables = {"PROFILER_CLI_SESSION_DIR": sessions}
        # Its `load` would start the server too, but gives that only half a second.
        server = subprocess.Popen([*command, "--daemon", path, "--session", "test"],
                                  env=environment(**variables))
        try:
            while server.poll() is None and not has_loaded(Path(sessions) / "test.log"):
                time.sleep(0.1)
            answer = run([*command, "thread", "functions", "--session", "test", "--json"],
                         env=variables)
            return {row["name"]: row for row in json.loads(answer.stdout)["functions"]}
        finally:
            server.kill()
            server.wait()
