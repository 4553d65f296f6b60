"""Takes deltas to a runner, as they are or as the difference from a full snapshot."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter
from pathlib import Path

from ..core.errors import RecordError, SettingsError
from ..core.evaluator.omissions import LoadState
from ..core.inputs import DELTAS, GOLD
from ..core.journal import Entry
from ..core.names import naming_predicates
from ..core.normal import normal
from ..core.numerals import count
from ..core.records.delta import BATCH_OPS, Delta, Naming, parse_delta
from ..core.settings import Settings
from ..formats import layouts
from ..formats.decoding import Decoding
from ..formats.deltas import EXAMPLES, DeltaParser
from ..formats.rows import Rows
from ..runners.protocol import Runner
from ..runners.sqlite import scratch_store
from .feed import MOST_SHOWN, Feed, Listener
from .reader import is_worth_it, read_beside
from .snapshot import Replacement, Spool

# The paths of files, or rows from elsewhere.
Read = Sequence[str] | Rows


@dataclass(frozen=True, kw_only=True)
class Choices:
    """`source`, `batch`, `cause` and `tags` are for the rows that lack them."""

    source: str | None = None
    batch: str | None = None
    cause: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    delete: bool = False
    replace: bool = False
    keep_other_sources: bool = False
    # A replacement may leave under half of the graph.
    shrink: bool = False
    gold: bool = False
    dry_run: bool = False
    # The batch ends with this load.
    close: bool = False

    def __post_init__(self) -> None:
        if self.close and (self.gold or not self.batch):
            raise SettingsError("--close needs --batch, and is not for --gold")
        if self.replace and self.delete:
            raise SettingsError("give --replace or --delete, not both")
        if self.keep_other_sources and (self.gold or not (self.replace and self.source)):
            raise SettingsError("--keep-other-sources needs --replace and --source, and is not for --gold")
        parse_delta({"op": "delete", "s": "any", **self.defaults})

    @property
    def defaults(self) -> dict[str, str]:
        return {name: value for name in ("source", "batch", "cause") if (value := getattr(self, name))}


class Load:
    """One load of deltas. It keeps its counts, however it ends. A dry run needs a runner only to replace."""

    def __init__(
        self, runner: Runner | None, choices: Choices, decoding: Decoding, listener: Listener
    ) -> None:
        self._runner, self._choices = runner, choices
        self.kind = GOLD if choices.gold else DELTAS
        names = runner and not (choices.gold or choices.dry_run)
        self._settings = (runner and runner.settings()) or Settings()
        naming = naming_predicates(self._settings) if names else ()
        self._tells_of_weights = self._settings.stratify_by != "weight" and not choices.gold
        refusal = "a snapshot cannot hold a delete, a close or a drop" * choices.replace
        self.parser = DeltaParser(decoding, choices.delete, choices.defaults, naming, choices.tags, refusal)
        self._decoding = decoding
        # By `op`, and under "kept" the triples that another source still asserts.
        self.counts: Counter[str] = Counter()
        self.examples: list[Delta] = []
        self._spool: Spool | None = None
        self._name, self._is_stream, self._has_sent = "", False, False
        # Whether an error now would take back what was sent.
        self._is_undone = False
        shown = EXAMPLES if choices.dry_run else MOST_SHOWN
        self.feed: Feed[Delta] = Feed(layouts.DELTAS, self.parser, self._take, listener, shown)

    @property
    def sent(self) -> str:
        *first, last = [
            count(self.counts[op], op) for op in ("add", "delete", *filter(self.counts.get, BATCH_OPS))
        ]
        return f"{', '.join(first)} and {last}"

    def run(self, read: Read, name: str, by: str | None = None) -> None:
        """`name` and `by` are for the log."""
        choices, feed, has_ended = self._choices, self.feed, False
        self._name = name[:1000].encode(errors="replace").decode()
        # A pipe can be a stream that is never meant to end.
        self._is_stream = isinstance(read, Sequence) and not all(
            Path(x).is_file() or Path(x).is_dir() for x in read
        )
        try:
            self._replace(read, name) if choices.replace else self._read(read, name)
            # A batch with refused rows is not whole.
            if choices.close and not feed.refused:
                self._send([Delta(op="close", batch=choices.batch)])
            has_ended = True
        finally:
            if self._is_undone:
                self.counts.clear()
            if self._runner and not choices.dry_run:
                feed.keep_refusals(self._runner)
                role = " as gold" * choices.gold + " as a snapshot" * choices.replace
                ending = (
                    f"; {feed.refused:,} refused" * bool(feed.refused)
                    if has_ended
                    else ", and then it stopped"
                )
                self._runner.note(Entry(time.time(), "load", f"{self._name}{role}: {self.sent}{ending}", by))
                if not choices.replace:
                    self._note_end(has_ended or self._is_stream)

    def _note_end(self, has_ended: bool) -> None:
        feed = self.feed
        finished = has_ended and not feed.is_cut_short
        if self._has_sent or (finished and (feed.delivered or feed.refused)):
            self._note(finished)

    def _note(self, finished: bool) -> None:
        if self._runner and not (self._choices.gold or self._choices.dry_run):
            whole = self._choices.replace and not self._choices.keep_other_sources
            self._runner.note_load(LoadState(self._name, finished, whole, self.feed.refused))

    def _replace(self, read: Read, name: str) -> None:
        """Make the graph equal a snapshot. That is read whole first, so a slow or short one does no harm."""
        choices, runner = self._choices, self._runner
        with closing(Spool()) as self._spool, closing(Spool()) as news, scratch_store() as scratch:
            self._read(read, name)
            with (
                runner.replacing()
                if runner and not choices.dry_run
                else nullcontext(False) as self._is_undone
            ):
                held = runner.stored(self.kind) if runner else iter(())
                source = choices.source if choices.keep_other_sources else None
                snapshot = Replacement(scratch, held, source, self._settings.form)
                for adds in self._spool:
                    news.append(snapshot.news(adds))
                fault = self._fault(snapshot)
                if not fault:
                    self._note_respellings(snapshot, news)
                    self._check_size(snapshot)
                for deltas in chain(news, () if fault else snapshot.missing(choices.cause)):
                    self._send(deltas)
                if self._has_sent or not fault:
                    self._note(finished=not fault)
        self._is_undone = False
        if fault:
            raise RecordError(f"the snapshot {fault}")

    def _fault(self, snapshot: Replacement) -> str | None:
        """Why nothing may be deleted, if so."""
        feed = self.feed
        if feed.refused or not snapshot.taken:
            return f"{'has errors' if feed.refused else 'is empty'}, so nothing is deleted"
        return feed.doubt and f"may not have been read whole, so nothing is deleted. {feed.doubt}"

    def _note_respellings(self, snapshot: Replacement, news: Spool) -> None:
        def key(delta: Delta) -> int:
            return hash((normal(delta.s), normal(delta.p or ""), normal(delta.o or "")))

        gone = Counter(key(x) for deletes in snapshot.missing(None) for x in deletes)
        if gone and (respelled := sum(gone.pop(key(x), 0) for adds in news for x in adds)):
            self.feed.listener.note(
                f"{respelled:,} of the deletes differ from an add only in spelling, such as letter case or "
                "an article, and their labels no longer count. A new state with --normalise true keeps them"
            )

    def _check_size(self, snapshot: Replacement) -> None:
        """A snapshot that was cut off between two rows looks whole, so only its size gives it away."""
        if self._choices.shrink or 2 * (after := snapshot.size_after()) >= snapshot.size_before:
            return
        text = (
            f"this would leave {after:,} of the {snapshot.size_before:,} triples, so nothing is changed. "
            "If the snapshot is complete, give --yes (in Python, shrink=True). If it is of one source alone, "
            "give --source NAME --keep-other-sources"
        )
        if not self._choices.dry_run:
            raise RecordError(text)
        self.feed.listener.note(text)

    def _read(self, read: Read, name: str) -> None:
        if not isinstance(read, Sequence):
            self.feed.take(read, name)
        elif is_worth_it(read):
            read_beside(self.feed, self.parser, read, self._decoding, self._settings)
        else:
            self.feed.read(read, self._decoding)

    def _take(self, deltas: Sequence[Delta]) -> None:
        if self._tells_of_weights and any(map(attrgetter("weight"), deltas)):
            self._tells_of_weights = False
            self.feed.listener.note(
                "these triples have weights, which count only after `kgacc settings --stratify-by weight`"
            )
        (self._spool.append if self._spool else self._send)(deltas)

    def _send(self, deltas: Sequence[Delta]) -> None:
        if self._runner and deltas and not self._choices.dry_run:
            # Beforehand, since a load that is killed cannot say so. One small batch needs no such care.
            is_whole = not self._choices.replace and (self.feed.is_at_end or self._is_stream)
            if not (self._has_sent or is_whole):
                self._note(finished=False)
            self._has_sent = True
            self._runner.apply(self.kind, deltas)
        if Naming in set(map(type, deltas)):
            deltas = [delta for delta in deltas if type(delta) is not Naming]
        deletes = [delta.only_source for delta in deltas if delta.op == "delete"]
        self.counts.update([delta.op for delta in deltas if delta.op != "delete"])
        self.counts.update(delete=deletes.count(False), kept=sum(deletes))
        self.examples += deltas[: EXAMPLES - len(self.examples)]
