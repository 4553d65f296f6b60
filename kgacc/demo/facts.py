"""Facts about whole numbers, from sources that get some of them wrong."""

import random
from collections.abc import Callable, Iterable
from math import isqrt

from ..core.records.delta import Delta

GUIDELINES = """Each fact is about a whole number. Work it out, with a calculator if you like.
The digit sum of 472 is 4 + 7 + 2 = 13, and 472 is short of the next hundred by 28."""

_DIVISIBLE = "is divisible by"
_DIVISORS = range(2, 14)
_FUNCTIONS: dict[str, Callable[[int], int]] = {
    "has the digit sum": lambda n: sum(map(int, str(n))),
    "doubled is": lambda n: 2 * n,
    "is short of the next hundred by": lambda n: 100 - n % 100,
    "has a square root that rounds down to": isqrt,
}


def is_correct(s: str, p: str, o: str) -> bool:
    return int(s) % int(o) == 0 if p == _DIVISIBLE else _FUNCTIONS[p](int(s)) == int(o)


def facts(
    numbers: Iterable[int], source: str, accuracy: float, batch: str, rng: random.Random
) -> list[Delta]:
    deltas = []
    for n in numbers:
        claims = {
            (p, function(n) + (0 if rng.random() < accuracy else rng.choice((1, 2, 10))))
            for p, function in rng.sample(list(_FUNCTIONS.items()), rng.randint(1, len(_FUNCTIONS)))
        }
        tags = {"parity": "odd" if n % 2 else "even"}
        others = [d for d in _DIVISORS if n % d]
        claims |= {
            (_DIVISIBLE, d if rng.random() < accuracy else rng.choice(others))
            for d in _DIVISORS
            if n % d == 0
        }
        deltas += [Delta(str(n), p, str(o), source=source, batch=batch, tags=tags) for p, o in sorted(claims)]
    return deltas
