"""Faust as its tutorial would write it. usage: tutorial_faust.py BROKER NAME DIR worker --without-web"""

import sys
from collections import Counter

import faust

broker, name, directory = (sys.argv.pop(1) for _ in range(3))
app = faust.App(name, broker=f"kafka://{broker}", store="rocksdb://", datadir=directory, topic_partitions=4)


class Delta(faust.Record):
    op: str
    s: str
    p: str
    o: str


deltas = app.topic(f"{name}.deltas", key_type=bytes, value_type=Delta, partitions=4)
counts = app.topic(f"{name}.counts", partitions=1)
triples = app.Table("triples")
totals = app.Table("totals", default=int)
latest, seen = {}, Counter()


@app.agent(deltas)
async def count(stream):
    async for event in stream.events():
        delta, partition = event.value, str(event.message.partition)
        key = f"{delta.s} {delta.p} {delta.o}"
        if delta.op == "add" and key not in triples:
            triples[key] = 1
            totals[partition] += 1
        elif delta.op == "delete" and key in triples:
            del triples[key]
            totals[partition] -= 1
        seen[partition] += 1
        latest[partition] = {"triples": totals[partition], "seen": seen[partition]}


@app.timer(0.1)
async def report():
    for partition in list(latest):
        await counts.send(key=partition, value=latest.pop(partition))


if __name__ == "__main__":
    app.main()
