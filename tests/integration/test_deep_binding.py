"""Libraries that are loaded with RTLD_DEEPBIND, and so look for libc's functions in libc first."""

import pytest
from harness import need_library

SHARED = ("-shared", "-fPIC", "-fno-builtin")


def heap_of(recording):
    rows = recording.json("memory", "--by", "function")["rows"]
    return {row["function"]: (row["alloc"], row["live"], row["mapped"]) for row in rows}


@pytest.fixture
def host(build):
    return build("deep_bound.c", "-fno-builtin", "-ldl")


@pytest.mark.parametrize("perf", ["on", "off"])
def test_a_deep_bound_plugin_is_recorded_whole(build, host, record, perf):
    recording = record(host, build("deep_bound.c", "-DPLUGIN", *SHARED), HEAP="exact", PERF=perf)
    heap = heap_of(recording)
    assert heap["host_makes"] == (200000, 0, 0)
    assert heap["plugin_starts"] == (7000, 7000, 0)
    assert heap["plugin_keeps"] == (300000, 300000, 1 << 20)
    assert recording.functions()["plugin_worker"]["total"] == pytest.approx(200e6, rel=0.2)


def test_a_deep_bound_plugin_that_links_the_allocator_is_recorded(build, record):
    jemalloc = need_library("libjemalloc.so")
    heap = heap_of(record(build("deep_bound.c", "-fno-builtin", "-ldl", jemalloc),
                          build("deep_bound.c", "-DPLUGIN", *SHARED, jemalloc), HEAP="exact"))
    assert heap["host_makes"] == (200000, 0, 0)
    assert heap["plugin_starts"] == (7000, 7000, 0)


def test_a_wrapper_behind_the_hooks_still_finds_libc(build, host, record):
    recording = record(host, build("deep_bound.c", "-DPLUGIN", *SHARED), HEAP="exact",
                       preload=[build("deep_bound.c", "-DWRAPPER", *SHARED, "-ldl")])
    assert heap_of(recording)["host_makes"] == (200000, 0, 0)
