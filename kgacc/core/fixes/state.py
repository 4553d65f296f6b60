"""What is kept about fixes beside the tracked entities."""

import msgspec

from ..reports import Activity
from ..storage import keys
from ..storage.store import Store, get
from .evidence import Window
from .exposure import Exposure
from .ledger import Ledger


class State(msgspec.Struct):
    # The shards' counts at the last look.
    seen: Activity = msgspec.field(default_factory=Activity)
    windows: list[Window] = []
    exposure: Exposure = msgspec.field(default_factory=Exposure)
    ledger: Ledger = msgspec.field(default_factory=Ledger)
    era: int = 0
    # The numbers of changes and of verdicts when it began.
    era_changes: int = 0
    era_verdicts: int = 0


def stored_state(store: Store) -> State:
    row = get(store, keys.FIXES)
    return msgspec.msgpack.decode(row, type=State) if row else State()
