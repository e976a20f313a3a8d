"""scripts/check-layers passes includes that point down, and names each kind that does not."""

import sys

import pytest
from harness import ROOT, run

DOWNWARD = {
    "preload/dump/a.c": "preload/sys/a.h",
    "preload/unwind/a.c": "preload/unwind/rules/a.h",
    "preload/unwind/rules/a.c": "preload/unwind/loading/a.h",
    "analyzer/main.c": "analyzer/cli/a.h",
    "analyzer/dump/a.c": "preload/common/a.h",
}


def check(root, includes, status):
    for source, target in includes.items():
        (root / source).parent.mkdir(parents=True, exist_ok=True)
        (root / source).write_text(f'#include <stdio.h>\n#include "{target}"\n')
    return run([sys.executable, ROOT / "scripts" / "check-layers", root], status=status).stdout


def test_includes_that_point_down_pass(tmp_path):
    assert check(tmp_path, DOWNWARD, 0) == ""


@pytest.mark.parametrize("source, target, reason", [
    ("preload/sys/b.h", "preload/dump/a.h", "higher layer"),
    ("analyzer/dump/b.c", "preload/sys/a.h", "to a layer of analyzer/"),
    ("preload/runtime/b.c", "analyzer/base/a.h", "to a layer of preload/"),
    ("preload/sys/b.c", "../dump/a.h", "not a path from the root"),
    ("preload/sys/b.c", "preload/sys/../dump/a.h", "not a path from the root"),
    ("preload/unwind/loading/b.c", "preload/unwind/a.h", "cycle"),
    ("preload/misc/b.c", "preload/sys/a.h", "not among the layers"),
])
def test_an_offending_include_is_named(tmp_path, source, target, reason):
    lines = check(tmp_path, {**DOWNWARD, source: target}, 1).splitlines()
    assert any(line.startswith(f"{source}:") and reason in line for line in lines), lines
