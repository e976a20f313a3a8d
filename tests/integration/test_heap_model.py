"""The streaming heap model, against a naive one, on seeded random histories."""

import json
import random
import statistics
from collections import Counter

import pytest
from dump_builder import ALLOC, FREE, FREE_TEMPORARY, DumpBuilder
from harness import profinj

pytestmark = pytest.mark.analyzer

UNFREE = 37
STEP_NS = 1000
STEPS = 6000
SITES = 12


class History:
    """Writes random heap records, and keeps what was live after each step."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.dump = DumpBuilder(modes="heap")
        self.dump.module("/absent/app", 1 << 20)
        self.stacks = [self.dump.stack((1 << 20) + site) for site in range(SITES)]
        self.live = {}
        self.blocks = []
        self.temporary = []
        self.snapshots = []
        for step in range(STEPS):
            self.dump.now += STEP_NS
            self.take_step(step)
            self.snapshots.append(list(self.live.values()))

    def take_step(self, step):
        address = self.random.randrange(1, 2500) * 4104
        is_growing = step // 1500 % 2 == 0
        if self.random.random() < (0.8 if is_growing else 0.3):
            # At an address that is live, this stands for a free that was lost.
            site, size = self.random.randrange(SITES), self.random.randrange(4096)
            self.dump.heap(ALLOC, address, self.stacks[site], size)
            self.live[address] = (site, size, step)
            self.blocks.append(self.live[address])
            return
        kind = self.random.choice([FREE, FREE_TEMPORARY])
        self.dump.heap(kind, address)
        if self.random.random() < 0.2:
            self.dump.add(UNFREE, address)
        elif (block := self.live.pop(address, None)) and kind == FREE_TEMPORARY:
            self.temporary.append(block)

    def truth(self, first, last):
        """Each metric by site, for the steps from `first` to `last`."""
        def total(blocks, is_count=False, since=first, until=last):
            sums = Counter()
            for site, size, step in blocks:
                sums[f"app+{site:#x}"] += (since <= step <= until) * (1 if is_count else size)
            return +sums

        peak = max(self.snapshots[max(first - 1, 0):last + 1],
                   key=lambda blocks: sum(size for _, size, _ in blocks))
        return {"alloc": total(self.blocks), "allocs": total(self.blocks, True),
                "temp": total(self.temporary, True), "live": total(self.snapshots[last]),
                "peak": total(peak, since=0)}


@pytest.mark.parametrize("seed", range(3))
def test_every_metric_in_any_window(tmp_path, seed):
    history = History(seed)
    path = history.dump.write(tmp_path)
    windows = [sorted(history.random.sample(range(STEPS), 2)) for _ in range(4)]
    for first, last in [(0, STEPS - 1), *windows]:
        window = [f"--from={(first + 0.5) * STEP_NS / 1e6:.6f}ms",
                  f"--to={(last + 1.5) * STEP_NS / 1e6:.6f}ms"]
        rows = json.loads(profinj("memory", "--format=json", *window, path).stdout)["rows"]
        for metric, truth in history.truth(first, last).items():
            assert {row["function"]: row[metric] for row in rows if row[metric]} == truth, (
                metric, first, last)


PERIOD = 1 << 19


def sampled_peak(directory, lives):
    """The report of a heap whose samples, of PERIOD bytes each, have these (start, end) in ms."""
    dump = DumpBuilder(modes="heap", heap_period=PERIOD)
    stack = dump.stack(1 << 20)
    events = sorted((time, is_end, 16 * number) for number, life in enumerate(lives, 1)
                    for is_end, time in enumerate(life))
    for time, is_end, address in events:
        dump.now = int(time * 1e6)
        dump.heap(*((FREE, address) if is_end else (ALLOC, address, stack, 1000)))
    path = dump.write(directory)
    return json.loads(profinj("report", "--metric=peak", "--format=json", path).stdout)


def arrivals(chance, rate, length):
    time = 0
    while (time := time + chance.expovariate(rate)) < length:
        yield time


def test_the_sampled_peak_of_a_level_heap_is_its_level(tmp_path):
    """The highest estimate is some 65% above a level of 30 samples that turn over 100 times."""
    reports = []
    for chance in map(random.Random, range(8)):
        lives = [(time, time + chance.expovariate(1)) for time in arrivals(chance, 30, 100)]
        reports.append(sampled_peak(tmp_path, lives))
    assert statistics.mean(r["total"] for r in reports) == pytest.approx(30 * PERIOD, rel=0.03)
    assert all(abs(report["total"] - 30 * PERIOD) < report["error"] for report in reports)


def test_the_sampled_peak_of_a_heap_that_grows_amid_churn_is_its_top(tmp_path):
    for chance in map(random.Random, range(8)):
        kept = [(time, 200 - time) for time in arrivals(chance, 0.5, 100)]
        churn = [(time, time + 1e-4) for time in arrivals(chance, 15, 100)]
        total = sampled_peak(tmp_path, kept + churn)["total"]
        assert total / PERIOD == pytest.approx(len(kept), abs=1.5)
