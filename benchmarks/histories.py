"""Shows how far a change to the core moves what users see, on seeded histories beside an earlier commit.

The earlier commit labels what it asks for. This checkout gets the same deltas and verdicts.

usage: python -m benchmarks.histories [--against COMMIT] [--only TEXT]
"""

import argparse
import pickle
import random
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmarks.record import in_release, release

SETTINGS: dict[str, dict[str, Any]] = {
    "plain": {},
    "one triple a draw": {"m": 1},
    "strata": {"stratify_by": "source", "stratum_epsilon": 0.1},
    "a pool": {"stratify_by": "predicate", "pool_share": 0.1},
    "a floor": {"stratify_by": "source", "floor": 0.7},
    "floors of strata": {"stratify_by": "source", "stratum_floor": 0.7},
    "a judge": {"assist": "judge", "stratify_by": "source", "judge_draws": 600},
    "asking about deletes": {"ask_deleted": True},
    "skipping unsure": {"unsure": "skip"},
    "a team": {"double_share": 0.2},
}
OWNERS = ("churn", "fixes", "fixes and churn")
Call = tuple[str, Any]


def batch(rng: random.Random, name: str, entities: int, accuracy: float) -> list[dict[str, str]]:
    return [
        {"s": f"{name} {entity}", "p": f"p{n}", "o": str(int(rng.random() < accuracy)), "source": name}
        for entity in range(entities)
        for n in rng.sample(range(12), rng.randint(1, 6))
    ]


def seen(monitor: Any) -> dict[str, Any]:
    estimate = asdict(monitor.estimate())
    slices = {one.name: (one.accuracy, one.low, one.high) for one in monitor.slices("predicate")}
    return {"estimate": estimate, "tasks": [task.id for task in monitor.tasks()], "slices": slices}


def record(settings: dict[str, Any], owner: str, seed: int) -> list[tuple[Call, dict[str, Any]]]:
    """Each call of one history, and what was to be seen after it."""
    from kgacc import Monitor

    monitor, rng, steps = Monitor(seed=seed, **settings), random.Random(seed), []

    def call(method: str, records: Any) -> None:
        getattr(monitor, method)(records)
        steps.append(((method, records), seen(monitor)))

    def verdict(triple: Any) -> dict[str, Any]:
        said = "unsure" if rng.random() < 0.01 * (1 + 5 * ("unsure" in settings)) else triple.o
        return {
            "id": triple.id,
            "verdict": said,
            "by": rng.choice("ab" if "double_share" in settings else "a"),
        }

    live = batch(rng, "a", 900, 0.9) + batch(rng, "b", 400, 0.6) + batch(rng, "c", 25, 0.8)
    call("apply", live)
    for number in range(3):
        for _ in range(8):
            if asked := [t for task in monitor.judge_tasks() for t in task.triples]:
                call("judge", [{"id": t.id, "probability": (int(t.o) + rng.random()) / 2} for t in asked])
            if tasks := monitor.tasks()[:: rng.choice([1, 1, 2])]:
                call("label", [verdict(t) for task in tasks for t in task.triples])
        gone = rng.sample(live, 150 * ("churn" in owner)) + monitor.wrong() * ("fixes" in owner)
        deletes = [{"op": "delete", "s": x["s"], "p": x["p"], "o": x["o"]} for x in gone]
        call("apply", deletes + batch(rng, f"new{number}", 60, 0.8))
    return steps


def differences(settings: dict[str, Any], seed: int, steps: list[tuple[Call, dict[str, Any]]]) -> str:
    from kgacc import Monitor

    monitor, gaps, same_status, same_tasks = Monitor(seed=seed, **settings), [[0.0] for _ in range(4)], 0, 0
    for (method, records), then in steps:
        getattr(monitor, method)(records)
        now = seen(monitor)
        old, new = then["estimate"], now["estimate"]
        gaps[0].append(abs((old["accuracy"] or 0) - (new["accuracy"] or 0)))
        gaps[1] += [abs(old[end] - new[end]) for end in ("low", "high")]
        for x, y in zip(old["strata"], new["strata"], strict=True):
            gaps[2] += [abs(x[end] - y[end]) for end in ("low", "high")]
        for name in then["slices"].keys() & now["slices"].keys():
            gaps[3].append(abs((then["slices"][name][0] or 0) - (now["slices"][name][0] or 0)))
        same_status += old["status"] == new["status"]
        same_tasks += then["tasks"] == now["tasks"]
    return " | ".join(
        [*(f"{max(own):.1g}" for own in gaps), *map(str, (len(steps), same_status, same_tasks))]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="8cfd14b")
    parser.add_argument("--only", default="")
    parser.add_argument("--record", type=Path, help=argparse.SUPPRESS)
    given = parser.parse_args()
    cases = [(f"{name}, {owner}", own, owner) for name, own in SETTINGS.items() for owner in OWNERS]
    chosen = [(seed, *case) for seed, case in enumerate(cases) if given.only in case[0]]
    if given.record:
        given.record.write_bytes(pickle.dumps([record(own, owner, seed) for seed, _, own, owner in chosen]))
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = release(given.against, Path(scratch)), Path(scratch, "histories")
        in_release(folder, "-m", "benchmarks.histories", "--only", given.only, "--record", file)
        histories = pickle.loads(file.read_bytes())
    print("| history | accuracy | its ends | strata's ends | slices | steps | same status | same tasks |")
    print("|---" * 8 + "|")
    for (seed, name, settings, _), steps in zip(chosen, histories, strict=True):
        print(f"| {name} | {differences(settings, seed, steps)} |", flush=True)


if __name__ == "__main__":
    main()
