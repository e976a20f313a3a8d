"""Memory that bypasses malloc, or that two figures would both count."""

import pytest
from harness import LIBRARY, analyzer_peak_bytes, need_library, on_cores

MIB = 1 << 20


@pytest.fixture
def program(build):
    return build("hidden_memory.c", "-fno-builtin", "-ldl")


def sites(recording):
    return {row["function"]: row for row in recording.json("memory", "--by", "function")["rows"]}


def warnings(recording, *arguments):
    return {warning["code"]: warning["text"] for warning in recording.json(*arguments)["warnings"]}


def highest(recording, series, *arguments):
    return max(row[series] for row in recording.json("timeline", *arguments)["rows"])


def test_a_pool_takes_its_bytes_from_its_chunks(program, record):
    recording = record(program, "pool", HEAP="exact")
    found = {name: [row[key] / MIB for key in ("alloc", "peak", "live")]
             for name, row in sites(recording).items() if name in ("hand_out", "take_chunk")}
    assert found == {"hand_out": [6, 6, 5.25], "take_chunk": [2, 2, 1.75]}
    assert recording.functions("alloc")["take_chunk"]["self"] == 2 * MIB
    assert highest(recording, "heap") == pytest.approx(8 * MIB, abs=10000)


def test_a_sampled_pool_adds_up_to_its_chunks(program, record):
    """The live blocks have 336 samples. To exceed the chunks they would be 6 deviations off."""
    found = sites(record(program, "pool", HEAP="16K"))
    assert found["hand_out"]["live"] + found["take_chunk"]["live"] == 7 * MIB


@pytest.mark.parametrize("command", [("memory",), ("report", "--metric", "alloc")])
def test_memory_outside_the_heap_is_warned_of(program, record, command):
    found = warnings(record(program, "mapped"), *command)
    assert "40." in found["unseen-allocator"] and "--metric faults" in found["unseen-allocator"]
    assert "no-samples" not in found
    assert "unseen-allocator" not in warnings(record(program, "allocated"), *command)


def test_the_heap_is_called_mallocs_when_most_memory_is_elsewhere(program, record):
    recording = record(program, "mapped")
    assert "malloc heap" in recording.text("memory")
    assert "is elsewhere" in recording.text("report")
    assert "malloc heap" not in record(program, "allocated").text("memory")


def test_an_allocator_that_is_preloaded_first_is_named(program, record):
    first = f"{need_library('libjemalloc.so')}:{LIBRARY}"
    recording = record(program, "pool", env={"LD_PRELOAD": first})
    text = warnings(recording, "memory")["unseen-allocator"]
    assert "libjemalloc" in text and "LD_PRELOAD" in text and "statically" not in text


@pytest.mark.parametrize("perf", ["on", "off"])
def test_a_segment_has_a_row_and_owns_its_faults(program, record, perf):
    recording = record(program, "segments", PERF=perf, FAULTS="exact")
    row = sites(recording)["attach"]
    assert (row["mapped"], row["untouched"]) == (24 * MIB, 8 * MIB)
    assert highest(recording, "mapped") == 16 * MIB
    assert recording.functions("fault-owners")["attach"]["self"] == pytest.approx(4096, rel=0.05)


@pytest.mark.parametrize("case", ["inherited-segment", "slowly-touched-segment"])
def test_a_segment_owns_a_childs_faults_without_perf(program, record, case):
    owners = record(program, case, PERF="off").functions("fault-owners")
    assert owners["attach"]["self"] == pytest.approx(4096, rel=0.05)


def test_pages_that_workers_share_count_once(program, record):
    """It lies between the pages that were copied, and a whole copy for each worker."""
    recording = record(program, "workers")

    parent = recording.json("memory")["resident"]["peak"]
    assert 40 * MIB < parent < 50 * MIB
    assert 3 * 16 * MIB <= highest(recording, "resident") - 40 * MIB < 3 * 40 * MIB


def test_a_sampled_peak_is_held_to_the_peak_rss(program, record):
    """Of 200 waves of 7.8 samples, one or more has 12 in all but one run in a billion."""
    memory = record(program, "waves").json("memory")
    assert 4096000 <= memory["totals"]["peak"] <= memory["resident"]["peak"]
    assert "rough-peak" in [warning["code"] for warning in memory["warnings"]]


@pytest.mark.slow
def test_a_live_block_takes_the_analyzer_under_40_bytes(program, record):
    """With a second core it reads ahead, into buffers of 12 MB that may or may not fill."""
    runs = [record(program, "many-blocks", HEAP="exact", env={"COUNT": count})
            for count in (2_000_000, 4_000_000)]
    with on_cores(1, are_busy=False):
        few, many = (analyzer_peak_bytes("memory", run.path) for run in runs)
    assert many - few < 40 * 2_000_000
