"""Every store behaves like a sorted dict."""

import random

import pytest
import rocksdict

from kgacc.core.storage.store import MemoryStore
from kgacc.runners.sqlite import SqliteStore
from streams.state.rocks import RocksStore


@pytest.mark.parametrize("kind", ["memory", "sqlite", "rocks"])
@pytest.mark.parametrize("staged", [False, True])
def test_against_a_dict(kind, staged, tmp_path):
    base = {
        "memory": MemoryStore,
        "sqlite": lambda: SqliteStore(tmp_path),
        "rocks": lambda: RocksStore(tmp_path, rocksdict.Cache(2**20)),
    }[kind]()
    store, model, rng = MemoryStore(base) if staged else base, {}, random.Random(1)

    def key():
        return b"k" + bytes(rng.choices(b"\x00a\xff", k=rng.randint(0, 4)))

    for _ in range(150):
        changes = {key(): rng.choice([None, b"", rng.randbytes(3)]) for _ in range(5)}
        store.write(changes)
        model.update(changes)
        if staged and rng.random() < 0.2:
            base.write(store.changes)
            store.clear()
        wanted, prefix, start = [key() for _ in range(5)], key()[:3], rng.choice([b"", key()])
        assert list(store.get_many(wanted)) == [model.get(k) for k in wanted]
        rows = sorted(
            (k, v) for k, v in model.items() if v is not None and k.startswith(prefix) and k >= start
        )
        assert list(store.scan(prefix, start)) == rows
