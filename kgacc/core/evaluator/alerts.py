"""Alerts: records of what is news. The routine swings of the status and of a decision are none."""

from collections.abc import Mapping, Sequence
from math import inf

import msgspec
from msgspec.structs import replace

from ..identity import name_key
from ..numerals import count, percent
from ..records.times import DAY_SECONDS, iso_time
from ..results import Alert, AlertKind, Estimate, Figures, Stratum, Window, decision, interval, trend_words
from ..storage import keys
from ..storage.store import Scannable, Store, StoredDict, put, read_all
from .estimates import OTHER

MOST_ALERTS = 10_000
_PATIENCE_SECONDS = 3 * DAY_SECONDS
# A decided batch keeps its floor, however small it is, until this many alerts have followed.
_RECENT_ALERTS = 200
_NAME_SHOWN = 200
_NO_VERDICT = "tasks have waited three days without a verdict. Run `kgacc tasks` to see them"
_GRAPH, _WINDOW, _TREND, _STALL, _WAIT = _NO_STRATA = [
    name_key(f"\0{name}") for name in ("graph", "window", "trend", "stall", "wait")
]


class News(msgspec.Struct, array_like=True):
    """The last alert about one subject, and whether what it said of it is still bad."""

    alert: int = 0
    is_bad: bool = False
    # For a batch, how often it had been reopened when it was last decided.
    reopenings: int | None = None
    # Since when tasks have waited without a verdict, and the verdicts by then.
    waiting: tuple[float, int] | None = None


def stored_alerts(store: Scannable) -> list[Alert]:
    return list(read_all(store, keys.ALERT, Alert).values())


def open_alerts(store: Store, alerts: Sequence[Alert]) -> list[Alert]:
    """Those whose trouble has not ended, the latest first."""
    ids = {news.alert for news in StoredDict(store, keys.NEWS, News).items.values() if news.is_bad}
    return [alert for alert in reversed(alerts) if alert.id in ids]


class Alerts:
    def __init__(self, store: Store, name: str | None) -> None:
        self._name = name
        self._store, self._news = store, StoredDict(store, keys.NEWS, News)
        self._last = max([0, *(int.from_bytes(key[1:]) for key, _ in store.scan(keys.ALERT))])
        self._new: list[Alert] = []

    @property
    def due(self) -> float:
        """When waiting alone will make an alert."""
        wait = self._get(_WAIT)
        return wait.waiting[0] + _PATIENCE_SECONDS if wait.waiting and not wait.is_bad else inf

    def watched(self, closed: Mapping[str, int]) -> set[str]:
        """The closed batches that await their decision, or have lately had it."""
        news = {name: self._get(name_key(name)) for name in closed}
        return {
            x
            for x, own in news.items()
            if own.reopenings != closed[x] or own.alert > self._last - _RECENT_ALERTS
        }

    def follow(
        self, e: Estimate, now: float, closed: Mapping[str, int] | None, stall: str | None, verdicts: int
    ) -> list[Alert]:
        """Store and return the alerts that this estimate causes.

        `closed` has the closed batches, or is None where batches are not gated. `stall` is why no labelling
        can go on.
        """
        self._time, self._new = iso_time(now), []
        self._follow_floor(_GRAPH, e)
        self._follow_floor(_WINDOW, e.window)
        self._follow_strata(e.strata, closed)
        if e.window and e.window.trend == "worse" and not self._get(_TREND).is_bad:
            advice = "Run `kgacc estimate --by day` and `kgacc export --wrong` to see what has changed."
            self._add(_TREND, "worse", e.window, f"is {trend_words(e.window)}", advice, is_bad=True)
        elif not (e.window and e.window.trend == "worse"):
            self._end(_TREND)
        self._follow_stall(e, now, stall, verdicts)
        return self._new

    def _follow_strata(self, strata: Sequence[Stratum], closed: Mapping[str, int] | None) -> None:
        listed = {one.name: one for one in strata if one.name != OTHER}
        for name, reopenings in (closed or {}).items():
            if self._get(key := name_key(name)).reopenings == reopenings:
                continue
            one = listed.get(name) or Stratum(name, 0, None, 0.0, 1.0, None, False, None, "close")
            if one.decision != "undecided":
                said = f"is {decision(one)}" if one.triples else "has brought no new triple"
                advice = "" if one.decision == "above" or not one.triples else _hold_back(name)
                self._add(key, "batch", one, said, advice, is_bad=bool(advice), reopenings=reopenings)
        for name, one in listed.items():
            # A batch that is still being sent may yet turn out otherwise.
            if one.decision and (
                closed is None or self._get(name_key(name)).reopenings == closed.get(name, -1)
            ):
                self._follow_floor(name_key(name), one)
        floored = {name_key(one.name) for one in strata if one.decision}
        for key in self._news.items.keys() - floored - {*_NO_STRATA}:
            self._end(key)

    def _follow_floor(self, key: bytes, figures: Figures | None) -> None:
        is_bad = self._get(key).is_bad
        if not (figures and figures.decision and figures.triples):
            self._end(key)
        elif figures.decision == "below" and not is_bad:
            advice = "Run `kgacc export --wrong` to see the errors that were found."
            self._add(key, "below", figures, f"is {decision(figures)}", advice, is_bad=True)
        elif figures.decision == "above" and is_bad:
            self._add(key, "recovered", figures, f"is now {decision(figures)}", "", is_bad=False)

    def _follow_stall(self, e: Estimate, now: float, stall: str | None, verdicts: int) -> None:
        before = self._get(_WAIT)
        waiting = before.waiting if before.waiting and before.waiting[1] == verdicts else (now, verdicts)
        is_waiting = e.status not in ("ok", "empty") and not stall
        self._news.put({_WAIT: replace(before, waiting=waiting) if is_waiting else None})
        is_late = is_waiting and now >= waiting[0] + _PATIENCE_SECONDS
        for key, cause in ((_STALL, stall), (_WAIT, is_late and (e.stalled_because or _NO_VERDICT))):
            if not cause:
                self._end(key)
            elif not self._get(key).is_bad:
                self._add(key, "stalled", e, "", f"The audit has stalled: {cause.rstrip('.')}.", is_bad=True)

    def _get(self, key: bytes) -> News:
        return self._news.items.get(key) or News()

    def _end(self, key: bytes) -> None:
        if (news := self._get(key)).is_bad:
            self._news.put({key: replace(news, is_bad=False)})

    def _add(self, key: bytes, kind: AlertKind, x: Figures, said: str, advice: str, **news: object) -> None:
        about = x.name if isinstance(x, Stratum) else None
        subject = f"What has arrived since {x.start}" if isinstance(x, Window) else "The graph"
        if about is not None:
            subject = f"The {'batch' if kind == 'batch' else 'stratum'} “{about[:_NAME_SHOWN]}”"
        found = f": {percent(x.accuracy)} of {count(x.triples, 'triple')} correct ({interval(x)})" * bool(
            x.triples
        )
        text = " ".join(filter(None, [said and f"{subject} {said}{found}.", advice]))
        self._last += 1
        figures = x.decision, x.accuracy, x.low, x.high, x.floor, x.triples
        self._new.append(
            Alert(self._last, self._name, self._time, kind, about, isinstance(x, Window), *figures, text)
        )
        put(self._store, _key(self._last), self._new[-1])
        if self._last > MOST_ALERTS:
            put(self._store, _key(self._last - MOST_ALERTS), None)
        self._news.put({key: replace(self._get(key), alert=self._last, **news)})


def _hold_back(batch: str) -> str:
    record = msgspec.json.encode({"op": "drop", "batch": batch[:_NAME_SHOWN]}).decode()
    return f"Hold it back. Run `kgacc export --wrong` to see its errors, or send {record} to delete it."


def _key(id_: int) -> bytes:
    return keys.ALERT + id_.to_bytes(8)
