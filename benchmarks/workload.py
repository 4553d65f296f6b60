"""The benchmarks' input: adds, with 10% deletes of an earlier triple and 5% repeats."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

PREDICATES = 50
STRATA = 1000


@dataclass
class Workload:
    """`hub` puts every triple in one entity. `strata` deals the subjects to 1,000 sources."""

    deltas: int
    hub: bool = False
    strata: bool = False
    # The right count, once the deltas have been iterated.
    triples: int = 0

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        """Each delta's subject and JSON."""
        rng, live, subjects = random.Random(0), bytearray(), 1 if self.hub else max(1, self.deltas // 9)
        for _ in range(self.deltas):
            kind = rng.random() if live else 1
            if kind < 0.15:
                number = rng.randrange(len(live))
            else:
                number = len(live)
                live.append(0)
            live[number] = kind >= 0.1
            subject = (number * 0x9E3779B97F4A7C15 >> 20) % subjects
            delta = {
                "op": "add" if live[number] else "delete",
                "s": f"http://ex.org/e/{subject:09}",
                "p": f"http://ex.org/property/{number % PREDICATES:02}",
                "o": f"http://ex.org/v/{number * 2654435761 % 10**9:09}",
            }
            if self.strata:
                delta["source"] = f"source {subject % STRATA}"
            yield delta["s"].encode(), orjson.dumps(delta)
        self.triples = sum(live)
