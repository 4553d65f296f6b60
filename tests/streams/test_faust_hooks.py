"""Fails when an upgrade of Faust moves a name that streams/faust_hooks.py relies on."""

import inspect

import faust
import pytest
from faust.stores.rocksdb import Store
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport import conductor


@pytest.mark.parametrize(
    ("user", "name"),
    [
        (faust.Table.data.fget, "self._new_store()"),
        (TableManager.recovery.fget, "self._recovery = Recovery("),
        (TableManager.on_rebalance, "self.recovery.on_rebalance"),
        (Recovery, "if self.need_recovery():"),
        (Recovery, "table.persisted_offset(tp)"),
        (Store, "def partition_path(self, partition"),
        (Store, "async def on_rebalance("),
        (conductor, "consumer.on_buffer_full"),
    ],
)
def test_faust_still_uses(user, name):
    assert name in inspect.getsource(user)
