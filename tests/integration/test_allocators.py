"""Allocators other than glibc's: their own functions, and those that call each other."""

import math

import pytest
from harness import need_library, run

LIBRARIES = {"JEMALLOC": "libjemalloc.so", "TCMALLOC": "libtcmalloc_minimal.so",
             "MIMALLOC": "libmimalloc.so"}


def sites(recording):
    rows = recording.json("memory", "--by", "function", "--no-inline")["rows"]
    return {row["function"]: row for row in rows}


@pytest.mark.parametrize("linking", ["-Wl,-z,lazy", "-Wl,-z,now", "-no-pie"])
@pytest.mark.parametrize("allocator", LIBRARIES)
def test_an_allocators_own_functions_count_once(build, record, allocator, linking):
    program = build("allocator_functions.c", "-fno-builtin", f"-D{allocator}", linking,
                    need_library(LIBRARIES[allocator]), "-ldl")
    found = sites(record(program, HEAP="exact"))
    assert {name: (found[name]["alloc"], found[name]["live"])
            for name in ("frees_in_every_way", "special", "keeps")} == {
        "frees_in_every_way": (7000, 0), "special": (200100, 0), "keeps": (4000, 3000)}


@pytest.mark.parametrize("allocator", [None, *LIBRARIES])
def test_a_probe_finds_only_what_the_allocator_has(build, record, allocator):
    program = build("allocator_functions.c", "-ldl")
    preload = [need_library(LIBRARIES[allocator])] if allocator else []
    bare = run([program], env={"LD_PRELOAD": ":".join(preload)}).stdout
    assert bare.count("1 1") == len(preload)
    assert record(program, preload=preload).stdout == bare


@pytest.mark.parametrize("period", [0, 16384])
@pytest.mark.parametrize("extent", ["-DPART", "-DWHOLE"])
def test_a_function_that_calls_another_counts_once(build, record, extent, period):
    count = 20000
    library = build("layered_allocator.c", "-fno-builtin", "-shared", "-fPIC", "-DLIBRARY", extent)
    found = sites(record(build("layered_allocator.c", "-fno-builtin", f"-DCOUNT={count}"),
                         preload=[library], HEAP=period or "exact"))
    assert not {"calloc", "aligned_alloc"} & set(found)
    for name in ("zeroed", "aligned"):
        assert found[name]["alloc"] == pytest.approx(
            1000 * count, rel=4.5 * math.sqrt(period / (1000 * count)))
        assert found[name]["live"] == 0


@pytest.mark.parametrize("allocator", [None, *LIBRARIES])
def test_new_is_seen_in_the_constructor_of_a_library(build, record, allocator):
    """The very first call may be missed: it tells the library who serves operator new."""
    library = build("early_new.cc", "-shared", "-fPIC")
    preload = [need_library(LIBRARIES[allocator])] if allocator else []
    row = record("true", preload=[*preload, library], HEAP="exact").functions("live")["fill_table"]
    assert row["total"] == 50 * 1000
