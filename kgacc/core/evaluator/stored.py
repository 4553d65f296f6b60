"""The evaluator's last estimate and draws, as its rows have them."""

import msgspec

from ..analysis.analysis import Analysis
from ..analysis.version import Version
from ..fixes.state import stored_state
from ..labels.archive import Archive
from ..results import Estimate
from ..settings import Settings
from ..storage import keys
from ..storage.store import Store, get


def stored_estimate(store: Store) -> Estimate | None:
    row = get(store, keys.ESTIMATE)
    return None if row is None else msgspec.msgpack.decode(row, type=Estimate)


def stored_version(store: Store, estimate: Estimate) -> Version:
    seen = stored_state(store).seen
    return Version.read(store, estimate, seen.added, seen.left)


def stored_analysis(store: Store, estimate: Estimate, labels: Archive, settings: Settings) -> Analysis:
    return Analysis(store, stored_version(store, estimate), estimate, labels, settings)
