"""The worker beside Kafka Streams and tutorial Faust, and against itself on harder input.

usage: python -m benchmarks.throughput [--messages N] [--rounds N] [PART ...]
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from confluent_kafka import Producer

from streams.broker import Broker

from .record import LAST_RELEASE, release
from .rig import KGACC, Rig, Run, folder_bytes
from .workload import Workload

_PAIRS = 5
_FAUST_MESSAGES = 40_000
_LATENCY_RATE, _LATENCY_SECONDS = 1000, 30


class Benchmark:
    def __init__(self, broker: Broker, scratch: Path, messages: int, rounds: int) -> None:
        self._broker, self._scratch, self._messages, self._rounds = broker, scratch, messages, rounds

    def peers(self) -> None:
        runs = self._beside("Kafka Streams", Rig.kafka_streams, max(self._rounds, _PAIRS))
        faust = self._run("tutorial Faust", Rig.tutorial_faust, min(self._messages, _FAUST_MESSAGES))
        print(f"= rate: {median(run.rate for run in runs) / faust.rate:.0f} × tutorial Faust")

    def release(self) -> None:
        folder = release(LAST_RELEASE, self._scratch)
        self._beside(LAST_RELEASE, lambda rig: rig.earlier_kgacc(folder), self._rounds)

    def storage(self) -> None:
        with self._rig(Workload(self._messages)) as rig:
            ingest = rig.kgacc().rate
            sizes = {kind: rig.kafka_bytes(kind) for kind in ("deltas", "packs", "graph-changelog")}
            sizes["disk"] = folder_bytes(rig.directory / "0")
            print("= bytes a triple:", {name: size // rig.workload.triples for name, size in sizes.items()})
            rate = rig.rebuild()
        print(f"= rebuild: {rate:,.0f} rows a second, {rate / ingest:.2f} × the rate")

    def shapes(self) -> None:
        self._relative(
            self._rounds,
            {
                "one entity": lambda name: self._run(name, Rig.kgacc, hub=True).rate,
                "1,000 deltas a message": lambda name: self._run(name, Rig.kgacc, per_message=1000).rate,
                "two workers": lambda name: self._run(name, lambda rig: rig.kgacc(workers=2)).rate,
            },
        )

    def strata(self) -> None:
        self._relative(
            self._rounds, {"1,000 strata": lambda name: self._run(name, _by_source, strata=True).rate}
        )

    def window(self) -> None:
        self._relative(
            self._rounds,
            {"a window": lambda name: self._run(name, lambda rig: rig.kgacc("--window-days", "7")).rate},
        )

    def tenfold(self) -> None:
        self._relative(1, {"ten times": lambda name: self._run(name, Rig.kgacc, 10 * self._messages).rate})

    def embedded(self) -> None:
        self._relative(self._rounds, {"embedded load": self._load})

    def latency(self) -> None:
        deltas, sent, waits = list(Workload(_LATENCY_RATE * _LATENCY_SECONDS)), [], []
        with self._rig(Workload(0)) as rig, rig.running(rig.worker(0)), rig.reading("estimates") as consumer:
            producer, topic = Producer(rig.config), f"{rig.name}.deltas"
            consumer.poll(60)
            started = time.monotonic()
            while len(waits) < len(deltas):
                for key, value in deltas[len(sent) : int((time.monotonic() - started) * _LATENCY_RATE)]:
                    sent.append(time.monotonic())
                    producer.produce(topic, value, key)
                if message := consumer.poll(0.005):
                    reflected = json.loads(message.value())["offsets"][topic].get("0", 0)
                    waits += [time.monotonic() - at for at in sent[len(waits) : reflected]]
        print(f"= latency: median {median(waits):.2f} s, 95% within {quantiles(waits, n=20)[-1]:.2f} s")

    def _rig(self, workload: Workload, per_message: int = 1) -> "closing[Rig]":
        return closing(Rig(self._broker, self._scratch, workload, per_message))

    def _load(self, name: str) -> float:
        """The rate of `kgacc load`, its start included."""
        workload, file, state = Workload(self._messages), self._scratch / "d.jsonl", self._scratch / "state"
        with file.open("wb") as lines:
            lines.writelines(value + b"\n" for _, value in workload)
        started = time.monotonic()
        output = subprocess.check_output([*KGACC, "load", "--state", state, file], text=True)
        rate = self._messages / (time.monotonic() - started)
        if f"has {workload.triples:,} triples" not in output:
            raise RuntimeError(output)
        print(f"{name}: {rate:,.0f} a second, {folder_bytes(state) // workload.triples} bytes a triple")
        shutil.rmtree(state)
        return rate

    def _run(
        self, name: str, program: Callable[[Rig], Run], deltas: int = 0, per_message: int = 1, **shape: bool
    ) -> Run:
        with self._rig(Workload(deltas or self._messages, **shape), per_message) as rig:
            run = program(rig)
        cpu = " + ".join(f"{seconds:.1f}" for seconds in run.cpu_seconds)
        print(
            f"{name}: {run.rate:,.0f} a second, {cpu} s of CPU, MiB by fifths {run.memory_mib}, "
            f"{run.start_seconds:.1f} s to its first count",
            flush=True,
        )
        return run

    def _beside(self, other: str, program: Callable[[Rig], Run], rounds: int) -> list[Run]:
        """Run the worker and another program in turn, and print their ratios. Returns the worker's runs."""
        pairs = [(self._run("kgacc", Rig.kgacc), self._run(other, program)) for _ in range(rounds)]
        for name, figure in (
            ("rate", lambda run: run.rate),
            ("CPU time", lambda run: sum(run.cpu_seconds)),
            ("peak memory", lambda run: run.peak_mib),
        ):
            ours, theirs = (median(map(figure, runs)) for runs in zip(*pairs, strict=True))
            ratios = [figure(a) / figure(b) for a, b in pairs]
            print(
                f"= {name}: {ours:,.0f} against {theirs:,.0f}, {median(ratios):.2f} × {other} "
                f"({min(ratios):.2f} to {max(ratios):.2f})"
            )
        return [own for own, _ in pairs]

    def _relative(self, rounds: int, cases: dict[str, Callable[[str], float]]) -> None:
        """A shared machine's speed drifts, so each round has its own plain run to compare with."""
        ratios: dict[str, list[float]] = {name: [] for name in cases}
        for _ in range(rounds):
            base = self._run("kgacc", Rig.kgacc).rate
            for name, rate in cases.items():
                ratios[name].append(rate(name) / base)
        for name, own in ratios.items():
            print(f"= {name}: {median(own):.2f} × the rate ({min(own):.2f} to {max(own):.2f})", flush=True)


def _by_source(rig: Rig) -> Run:
    return rig.kgacc("--stratify-by", "source")


def main() -> None:
    parts = ["peers", "release", "storage", "shapes", "strata", "window", "embedded", "latency", "tenfold"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=parts, help=", ".join(parts))
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Broker(Path(scratch, "broker")) as broker:
        benchmark = Benchmark(broker, Path(scratch), arguments.messages, arguments.rounds)
        for part in arguments.parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
