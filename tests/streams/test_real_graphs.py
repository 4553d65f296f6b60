"""DBpedia, then NELL beside it, then half of DBpedia deleted, with a kill on the way."""

from itertools import groupby

import pytest
from xxhash import xxh3_64_intdigest

from ..core.reference import joined
from ..helpers import answer_all, data_path, labelled_truth, run


@pytest.mark.long
def test_the_estimates_topic_shows_each_breach_and_recovery(deployment):
    dbpedia, nell = labelled_truth("dbpedia"), labelled_truth("nell")
    truth, ends = dbpedia | nell, []

    def judge(t):
        return "correct" if truth[t.s, t.p, t.o] else "wrong"

    def caught_up(live):
        estimate = deployment.estimate()
        ends.append(len(deployment.read("deltas")))
        assert estimate.offsets[f"{deployment.name}.deltas"] == {"0": ends[-1]}
        assert estimate.checksum == f"{sum(xxh3_64_intdigest(joined(t)) for t in live) % 2**64:016x}"
        assert (estimate.triples, estimate.reason) == (len(live), "exceeded")
        answer_all(deployment, judge)
        estimate = deployment.estimate()
        assert estimate.moe <= 0.05
        assert estimate.low < sum(live.values()) / len(live) < estimate.high

    worker = deployment.start(stratify_by="source")
    run("load", *deployment.flags, "--source", "dbpedia", data_path("labelled/dbpedia.csv"))
    caught_up(dbpedia)
    run("load", *deployment.flags, "--source", "nell", data_path("labelled/nell.csv"))
    caught_up(truth)
    half = set(list(dbpedia)[::2])
    deployment.send("deltas", [{"op": "delete", "s": s, "p": p, "o": o} for s, p, o in sorted(half)])
    worker.kill()
    deployment.start()
    caught_up({triple: correct for triple, correct in truth.items() if triple not in half})

    estimates = [e for e in deployment.records("estimates") if e["triples"]]
    assert [r for r, _ in groupby(e["reason"] for e in estimates if e["reason"] != "changed")] == [
        "exceeded",
        "restored",
    ] * 3
    # Replay the topic by hand.
    live, counts = set(), [0]
    for message in deployment.records("deltas"):
        for d in message if isinstance(message, list) else [message]:
            (live.discard if d.get("op") == "delete" else live.add)((d["s"], d["p"], d["o"]))
        counts.append(len(live))
    for e in estimates:
        # Some shards may be ahead of the offset, but not past the end of the change that is under way.
        offset = e["offsets"][f"{deployment.name}.deltas"].get("0", 0)
        end = next((end for end in ends if end > offset), offset)
        assert min(counts[offset], counts[end]) <= e["triples"] <= max(counts[offset], counts[end])
