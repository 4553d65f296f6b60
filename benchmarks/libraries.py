"""N-Triples decoding beside bare pyoxigraph, and kgacc.metrics beside pytrec_eval.

usage: python -m benchmarks.libraries FILE.nt
"""

import argparse
import io
import random
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import pyoxigraph
import pytrec_eval

from kgacc.formats import layouts
from kgacc.formats.decoding import Decoding
from kgacc.formats.deltas import DeltaParser
from kgacc.formats.files import read_records
from kgacc.metrics import evaluate

_ROUNDS = 21
_NT_BYTES = 10 * 2**20
_PREDICTIONS = 1_000_000
_KS = (20, 50, 100)


def seconds(*jobs: Callable[[], object]) -> list[float]:
    """The median processor time of each job, run in turn."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(_ROUNDS):
        for job, own in zip(jobs, times, strict=True):
            started = time.process_time()
            job()
            own.append(time.process_time() - started)
    return [median(own) for own in times]


def decoding(path: Path) -> None:
    lines = [line for line in path.read_bytes().splitlines(keepends=True) if line.strip()]
    lines *= -(-_NT_BYTES // sum(map(len, lines)))
    data = b"".join(lines)

    def ours() -> None:
        parse = DeltaParser(Decoding())
        for _, record in read_records(
            io.BufferedReader(io.BytesIO(data)), "a.nt", layouts.DELTAS, Decoding()
        ):
            parse(record)

    def bare(**options: bool) -> None:
        deque(pyoxigraph.parse(data, pyoxigraph.RdfFormat.N_TRIPLES, **options), maxlen=0)

    kgacc, plain, lenient = seconds(ours, bare, lambda: bare(lenient=True))
    print(
        f"N-Triples: {len(lines) / kgacc:,.0f} a second, {plain / kgacc:.2f} × pyoxigraph.parse, "
        f"{lenient / kgacc:.2f} × with its lenient=True"
    )


def scoring(queries: int) -> None:
    rng, each = random.Random(0), _PREDICTIONS // queries
    gold, predicted = {}, {}
    for query in map(str, range(queries)):
        triples = [(query, f"p{n % 50}", f"o{n}") for n in range(each * 5 // 4)]
        gold[query] = set(rng.sample(triples, max(2, each // 10)))
        predicted[query] = dict(zip(triples[:each], map(float, rng.sample(range(each), each)), strict=True))
    qrel = {query: {" ".join(triple): 1 for triple in triples} for query, triples in gold.items()}
    run = {query: {" ".join(t): score for t, score in scores.items()} for query, scores in predicted.items()}
    cuts = ",".join(map(str, _KS))

    def theirs() -> list[float]:
        found = pytrec_eval.RelevanceEvaluator(qrel, {f"recall.{cuts}", f"P.{cuts}"}).evaluate(run).values()
        return [fmean(x[f"{measure}_{k}"] for x in found) for k in _KS for measure in ("recall", "P")]

    def ours() -> list[float]:
        return [
            x for r in evaluate(gold, predicted, _KS) for x in (r.mean_recall_over_queries, r.precision_at_k)
        ]

    if max(abs(a - b) for a, b in zip(ours(), theirs(), strict=True)) > 1e-12:
        raise RuntimeError("the results differ")
    kgacc, trec = seconds(ours, theirs)
    print(
        f"A million predictions, {queries:,} queries: {kgacc:.2f} s, {trec / kgacc:.2f} × pytrec_eval's rate"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    decoding(parser.parse_args().file)
    for queries in (1000, 10_000, 100_000):
        scoring(queries)


if __name__ == "__main__":
    main()
