"""What one delta or one label costs, with its new estimate. Prints a table in benchmarks/README.md.

usage: python -m benchmarks.latency [--repeats N] [--only TEXT]
"""

import argparse
import random
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from kgacc import Monitor

# Triples, the hub's share of them, and settings.
CASES: dict[str, tuple[int, float, dict[str, Any]]] = {
    "300,000 triples": (300_000, 0, {}),
    "ε 0.01": (300_000, 0, {"epsilon": 0.01}),
    "5,000 triples": (5000, 0, {}),
    "100 strata, each at ε 0.1": (300_000, 0, {"stratify_by": "source", "stratum_epsilon": 0.1}),
    "a hub with 30%": (300_000, 0.3, {}),
    "a hub with 30%, ε 0.01": (300_000, 0.3, {"epsilon": 0.01}),
}


class Audit:
    def __init__(self, triples: int, hub: float, settings: dict[str, Any]) -> None:
        self._rng, self._hub, self._added = random.Random(0), hub, 0
        self.monitor = Monitor(seed=0, **settings)
        self.monitor.apply(self._triple(f"e{n // 5}", hub) for n in range(triples))

    def miss(self) -> None:
        """Now and then it does hit, which the median ignores."""
        self.monitor.apply([self._triple(f"new{self._added}", bool(self._hub))])

    def hit(self) -> Callable[[], object]:
        task = self._rng.choice(self.monitor.tasks())
        t = task.triples[0]
        return lambda: self.monitor.apply([{"op": "delete", "s": t.s, "p": t.p, "o": t.o}])

    def label(self, tasks: int, triples: int | None = None) -> Callable[[], object]:
        asked = [t for task in self.monitor.tasks()[:tasks] for t in task.triples][:triples]
        return lambda: self.monitor.label([{"id": t.id, "verdict": t.o} for t in asked])

    def _triple(self, subject: str, hub: float) -> dict[str, str]:
        self._added += 1
        source = f"source {int(subject.lstrip('new')) % 100}"
        verdict = "correct" if self._rng.random() < 0.85 else "wrong"
        subject = "hub" if self._rng.random() < hub else subject
        return {"s": subject, "p": f"p{self._added}", "o": verdict, "source": source}

    def milliseconds(self, prepare: Callable[[], Callable[[], object]], repeats: int) -> float:
        times = []
        for _ in range(repeats):
            act, started = prepare(), time.process_time()
            act()
            self.monitor.estimate()
            times.append(time.process_time() - started)
        return 1000 * median(times)


def measure(audit: Audit, repeats: int) -> list[float]:
    """A miss before any label, while labelling and at `ok`; then a hit, and a label."""
    misses = [audit.milliseconds(lambda: audit.miss, repeats)]
    audit.label(30)()
    misses.append(audit.milliseconds(lambda: audit.miss, repeats))
    others = [audit.milliseconds(act, repeats) for act in (audit.hit, lambda: audit.label(1, 1))]
    while audit.monitor.tasks():
        audit.label(1000)()
    return [*misses, audit.milliseconds(lambda: audit.miss, repeats), *others]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=41)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    print("| case | a miss: no labels | while labelling | at `ok` | a hit | a label |\n" + "|---" * 6 + "|")
    first: list[float] = []
    for name, case in CASES.items():
        if arguments.only in name:
            times = measure(Audit(*case), arguments.repeats)
            first = first or times[:3]
            cells = [f"{t:.1f} ({t / base:.1f} ×)" for t, base in zip(times, first, strict=False)]
            print(f"| {name} | {' | '.join([*cells, *(f'{t:.1f}' for t in times[3:])])} |", flush=True)


if __name__ == "__main__":
    main()
