"""Follows a change of the settings that shape the sample."""

import msgspec

from ..analysis.attributes import name_of
from ..estimation.merged import Merged
from ..fixes.fixes import Fixes
from ..fixes.restratifying import Placing
from ..labels.archive import Archive
from ..reports import Shape
from ..settings import UNSTRATIFIED, Settings
from ..storage import keys
from ..storage.store import Store, encode, get
from .stored import stored_analysis, stored_estimate


class Reshaping:
    def __init__(self, store: Store, settings: Settings, fixes: Fixes) -> None:
        self._store, self._settings, self._fixes = store, settings, fixes
        row, shape = get(store, keys.SHAPE), settings.shape
        before = msgspec.msgpack.decode(row, type=Shape) if row else shape
        if (before.seed, before.m) != (shape.seed, shape.m):
            fixes.forget()
        self._is_due = before != shape
        if row is None:
            store.write({keys.SHAPE: encode(shape)})

    def follow(self, merged: Merged) -> None:
        """The reports must list every tracked subject."""
        if self._is_due:
            self._fixes.restratify(merged, self._placing())
            self._store.write({keys.SHAPE: encode(self._settings.shape)})
            self._is_due = False

    def _placing(self) -> Placing:
        store, settings = self._store, self._settings
        if not ((by := settings.stratify_by) and (estimate := stored_estimate(store))):
            return Placing(lambda _: UNSTRATIFIED, set())
        slicing = stored_analysis(store, estimate, Archive(store), settings).slicing
        strata = {
            id_: name_of(value, settings)
            for id_, value in slicing.sampled_as(by).items()
            if value is not None or slicing.knows(id_)
        }
        return Placing(strata.get, slicing.singled_out(by))
