"""The sample by brute force from the live set, sharing no code with the product."""

from collections import Counter, defaultdict

from xxhash import xxh3_64_intdigest


def joined(triple):
    return b"\xff".join(term.encode() for term in triple)


class Reference:
    def __init__(self, settings):
        self.settings = settings
        self.live = {}
        self.unmatched = 0

    def apply(self, deltas):
        for d in deltas:
            if d.op == "add":
                record = self.live.setdefault((d.s, d.p, d.o), {"batch": d.batch, "graphs": set()})
                record.update({k: v for k, v in (("source", d.source), ("score", d.score)) if v is not None})
                record["graphs"].add(d.graph)
                continue
            matched = False
            for triple in [t for t in self.live if t[0] == d.s] if d.p is None else [(d.s, d.p, d.o)]:
                graphs = self.live.get(triple, {}).get("graphs", set())
                leaving = set(graphs) if d.p is None and d.graph is None else graphs & {d.graph}
                graphs -= leaving
                matched |= bool(leaving)
                if leaving and not graphs:
                    del self.live[triple]
            self.unmatched += not matched

    def stratum(self, triple):
        by, record = self.settings.stratify_by, self.live[triple]
        if by is None:
            return "all"
        if by == "predicate":
            return triple[1]
        if by == "score" and "score" in record:
            return ["<0.5", "0.5..0.7", "0.7..0.9", ">=0.9"][
                sum(record["score"] >= x for x in (0.5, 0.7, 0.9))
            ]
        return record.get(by) or "(none)"

    def counts(self):
        return Counter(map(self.stratum, self.live))

    def checksum(self):
        return f"{sum(xxh3_64_intdigest(joined(triple)) for triple in self.live) % 2**64:016x}"

    def subjects(self, names, order):
        """The subject of each anchor of these strata, in an order that follows an alarm."""

        def position(triple):
            key = xxh3_64_intdigest(joined(triple), self.settings.seed)
            if key / 2**64 <= order.passed:
                return xxh3_64_intdigest(key.to_bytes(8), order.number) / 2**64
            return (key / 2**64 - order.passed) / (1 - order.passed)

        return [s for s, _, _ in sorted((x for x in self.live if self.stratum(x) in names), key=position)]

    def draws(self):
        """For each set of strata sampled as one, every draw in order, as a list of triples."""
        counts, m = self.counts(), self.settings.m
        pool = frozenset(name for name, n in counts.items() if n / len(self.live) < self.settings.pool_share)
        ordered = sorted(self.live, key=lambda triple: xxh3_64_intdigest(joined(triple), self.settings.seed))
        entities = defaultdict(list)
        for triple in ordered:
            entities[triple[0], self.stratum(triple)].append(triple)
        draws, drawn = defaultdict(list), Counter()
        for anchor in ordered:
            name = self.stratum(anchor)
            entity, j = entities[anchor[0], name], drawn[anchor[0], name]
            drawn[anchor[0], name] += 1
            checked = (
                entity
                if m is None or len(entity) <= m
                else [entity[(j * m + i) % len(entity)] for i in range(m)]
            )
            draws[pool if name in pool else frozenset([name])].append(checked)
        return draws
