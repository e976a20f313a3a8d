"""Wall mode: elapsed time by stack, against the program's own clock."""

import math

import pytest
from stalls import assert_time_within

LENGTH_MS = 600


@pytest.fixture
def waits(build, record_watched):
    return lambda *words, flags=(): record_watched(build("waits.c", *flags), *words, MODE="wall")


def time_under(stacks, function):
    return sum(weight for frames, weight in stacks if function in frames)


def check_elapsed_times(recording, root="main"):
    """While the machine stalls, the sampler cannot see one wait end and the next begin."""
    stacks = recording.stacks("wall")
    assert recording.truth()
    for function, elapsed in recording.truth().items():
        whole = [(frames, weight) for frames, weight in stacks
                 if root in frames and frames[0] != "[truncated]"]
        assert_time_within(time_under(whole, function), elapsed, 0.95, 1.05, recording.stalled_ns,
                           function)
    return stacks


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer", "-O0"])
def test_each_wait_gets_its_elapsed_time_and_its_system_call(waits, flag):
    stacks = check_elapsed_times(waits(LENGTH_MS, flags=[flag]))
    for function, call in {"in_sleep": "clock_nanosleep", "in_poll": "poll", "in_lock": "futex",
                           "in_variable_frame": "poll"}.items():
        frames, _ = max((pair for pair in stacks if function in pair[0]), key=lambda pair: pair[1])
        assert frames[frames.index(function) - 1] == "time_it"
        assert call in frames[-1]


def test_a_forked_child_is_sampled_and_its_pipes_still_end(waits):
    check_elapsed_times(waits(LENGTH_MS, "fork"))


def test_the_process_ends_with_its_last_thread_and_flushes_its_output(waits):
    check_elapsed_times(waits(LENGTH_MS, "leave"), "outlive_main")


def test_a_thousand_idle_threads_are_all_counted(waits):
    recording = waits(2 * LENGTH_MS, "idle")
    stacks = check_elapsed_times(recording)
    assert time_under(stacks, "wait_for_ever") >= 0.99 * 1000 * sum(recording.truth().values())


@pytest.mark.parametrize("kind", ["short", "shared"])
def test_threads_that_end_between_two_polls_are_counted(waits, kind):
    recording = waits(0, kind)
    assert_time_within(time_under(recording.stacks("wall"), "nap"), recording.truth()["nap"],
                       0.8, math.inf, 0.8 * recording.stalled_ns)


def test_each_of_many_start_routines_keeps_its_wait_for_brief_threads(build, record_watched):
    recording = record_watched(build("routines.c"), "sleep", MODE="wall")
    assert_time_within(time_under(recording.stacks("wall", "--thread", "brief"), "work"),
                       recording.truth()["brief"], 0.8, math.inf, 0.8 * recording.stalled_ns)
