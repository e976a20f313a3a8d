"""The default settings on programs whose costs are known, and on real programs."""

import math
import random
import sys

import pytest
from harness import line_of, need, run

SQL = """
create table t(a, b);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
insert into t select i * 7919 % 100003, printf('%x', i * i) from n;
create index by_b on t(b);
select count(*), sum(length(x.b)) from t x join t y on x.b = y.b group by x.a % 3;
"""

SCRIPT = """
import json
rows = [{"id": i, "tags": [str(i), str(i * i)]} for i in range(150000)]
print(sum(len(json.loads(json.dumps(rows))) for _ in range(2)))
"""


def test_a_known_split_has_its_shares_its_total_and_its_line(build, record):
    recording = record(build("known_costs.c"), "split")
    report = recording.report()
    rows = {row["function"]: row for row in report["rows"]}
    for function, share in {"sixty": 0.6, "thirty": 0.3, "ten": 0.1}.items():
        assert rows[function]["total"] / report["total"] == pytest.approx(share, abs=0.02)
    assert report["total"] == pytest.approx(recording.truth()["cpu"], rel=0.03)
    hot_line = line_of("known_costs.c", "hot line")
    top = recording.report("cpu", "line")["rows"][0]
    assert (top["function"], top["line"]) == ("sixty", hot_line)
    assert top["file"].endswith("/known_costs.c")
    assert f"known_costs.c:{hot_line}" in recording.text("report")
    assert {warning["code"] for warning in report["warnings"]} <= {"low-rate"}


def test_400_mb_in_small_blocks_is_estimated(build, record):
    estimates = []
    for _ in range(3):
        recording = record(build("known_costs.c"), "blocks")
        top = recording.report("alloc", "line")["rows"][0]
        assert top["line"] == line_of("known_costs.c", "allocating line")
        error = 1 / math.sqrt(400e6 / (512 << 10))
        assert top["self"] == pytest.approx(400e6, rel=4.5 * error)
        assert top["self_error"] == pytest.approx(1.96 * error * 400e6, rel=0.1)
        count = recording.functions("allocs")["small_blocks"]["self"]
        assert count == pytest.approx(top["self"] / 100, rel=1e-6)
        estimates.append(top["self"])
    assert sum(estimates) / 3 == pytest.approx(400e6, rel=0.12)


def test_100000_new_pages_get_their_faults(build, record):
    recording = record(build("known_costs.c"), "pages")
    report = recording.report("faults", "line")
    assert report["rows"][0]["line"] == line_of("known_costs.c", "touching line")
    assert recording.functions("faults")["touch_pages"]["self"] == pytest.approx(100000, rel=0.15)
    assert report["total"] == pytest.approx(recording.truth()["faults"], rel=0.01)


def real_command(name, directory):
    if name == "sqlite3":
        return [need("sqlite3"), ":memory:", SQL]
    if name == "python3":
        return [sys.executable, "-c", SCRIPT]
    words = random.Random(1).choices([f"{number:x} " for number in range(5000)], k=600000)
    (directory / "words").write_text("".join(words))
    return [need("xz"), "-T2", "--block-size=1M", "--stdout", directory / "words"]


@pytest.mark.parametrize("name", ["sqlite3", "python3", "xz"])
def test_a_real_program_is_unchanged_and_its_stacks_are_whole(name, record, tmp_path):
    command = real_command(name, tmp_path)
    recording = record(*command)
    assert (recording.stdout, recording.stderr) == (run(command).stdout, "")
    sampling = recording.json("info")["sampling"]
    assert sampling["samples"] >= 30
    assert sampling["whole_stacks"] + sampling["recovered_stacks"] >= 0.99 * sampling["samples"]
    for metric in ("cpu", "alloc", "faults"):
        modules = {row["module"] for row in recording.report(metric, "module")["rows"]}
        assert "libc.so.6" in modules and "libprofinj.so" not in modules


def test_an_allocation_ends_in_the_caller_of_new(build, record):
    recording = record(build("vector_growth.cc"), HEAP="exact")
    rows = recording.functions("alloc")
    assert rows["with_new()"]["self"] == 1000 + 2000 + 4096
    assert not [name for name in rows if "operator new" in name]
    assert rows["with_vector()"]["self"] == 0
    lines = recording.report("alloc", "line", "--user-code", "--focus", "^with_vector$")["rows"]
    assert lines[0]["line"] == line_of("vector_growth.cc", "vector line")
    assert lines[0]["self"] == 50000
