"""The sum of every shard's report."""

from collections import Counter
from collections.abc import Sequence
from operator import is_

from msgspec.structs import astuple

from ..reports import Activity, Cell, Listing, Report, Spare, StratumView


class Merged:
    listings: dict[str, Listing]
    watched: dict[str, Spare]

    def __init__(self, reports: Sequence[Report], last: "Merged | None" = None) -> None:
        """`listings` and `watched` are the last one's own objects if they have not changed."""
        self.reports = reports
        for name in ("listings", "watched"):
            parts = [getattr(report, name) for report in reports]
            if len(parts) == 1:
                whole = parts[0]
            elif last and all(map(is_, parts, (getattr(report, name) for report in last.reports))):
                whole = getattr(last, name)
            else:
                whole = {}
                for part in parts:
                    whole |= part
            setattr(self, name, whole)
        self.activity = Activity(
            *map(sum, zip(*(astuple(report.activity) for report in reports), strict=True))
        )
        self.era = max(report.era for report in reports)
        self.inherited = [triple for report in reports for triple in report.inherited]
        self.strata = dict(reports[0].strata)
        self.gold: Counter[Cell] = Counter(reports[0].gold)
        for report in reports[1:]:
            self.gold.update(report.gold)
            for name, view in report.strata.items():
                self.strata[name] = _sum(view, self.strata[name]) if name in self.strata else view
        self.triples = sum([view.triples for view in self.strata.values()])
        self.checksum = sum(report.checksum for report in reports) % 2**64
        self.unmatched_deletes = sum(report.unmatched_deletes for report in reports)


def _sum(a: StratumView, b: StratumView) -> StratumView:
    return StratumView(
        a.triples + b.triples, a.marked + b.marked, a.deletes + b.deletes, min(a.frontier, b.frontier)
    )
