"""Faust's app, with its recovery and its pauses turned off.

Faust's own write path commits offsets before the changelog is safe, and its recovery reads uncommitted
records, so the tables in `streams.state` do both jobs. tests/streams/test_faust_hooks.py tries each hook.
"""

from pathlib import Path
from typing import Any

import faust
from faust.auth import OAuthCredentials
from faust.tables.manager import TableManager
from faust.tables.recovery import Recovery
from faust.transport.consumer import Consumer
from mode.threads import ServiceThread, WorkerThread

from ..kafka.security import Security
from ..state.table import Table
from .context import Context


class _NoRecovery(Recovery):
    def need_recovery(self) -> bool:
        return False


class _Tables(TableManager):
    @property
    def recovery(self) -> Recovery:
        if self._recovery is None:
            self._recovery = _NoRecovery(self.app, self, beacon=self.beacon, loop=self.loop)
        return self._recovery


class _DaemonThread(WorkerThread):
    """Faust's consumer has a thread, which a frozen broker would keep alive, and the process with it."""

    def start(self) -> None:
        self.daemon = True
        super().start()


def create_app(context: Context, directory: Path) -> Any:
    # Faust would pause the partition for a second each time. The blocking put is back-pressure enough.
    Consumer.on_buffer_full = lambda self, tp: None  # type: ignore[method-assign]
    ServiceThread.Worker = _DaemonThread
    return faust.App(
        context.topics["worker"],
        broker=[f"kafka://{server}" for server in context.cluster.servers.split(",")],
        broker_credentials=_credentials(context.cluster.security),
        # Faust reads `datadir` as a template, and puts a relative `tabledir` inside it.
        datadir=str(directory).replace("{", "{{").replace("}", "}}"),
        tabledir=directory.absolute(),
        # Common variables, such as BROKER_URL and APP_VERSION, would override these settings.
        env={},
        Table=Table,
        TableManager=_Tables,
        table_standby_replicas=0,
        recovery_consistency_check=False,
        stream_recovery_delay=0,
        stream_buffer_maxsize=8,
        stream_wait_empty=False,
        broker_max_poll_records=32,
        broker_session_timeout=context.session_seconds,
        broker_heartbeat_interval=1,
        broker_rebalance_timeout=2 * context.session_seconds,
        broker_request_timeout=context.group_request_seconds,
        consumer_max_fetch_size=2**20,
        topic_allow_declare=False,
        topic_disable_leader=True,
        # Faust's web server would serve the tables' contents on every interface.
        web_enabled=False,
    )


def _credentials(security: Security) -> Any:
    if security.tokens:
        return OAuthCredentials(oauth_cb=security.tokens, ssl_context=security.tls)
    if security.username:
        # Beside SASL credentials, Faust ignores the app's own TLS context.
        return faust.SASLCredentials(
            username=security.username,
            password=security.password,
            ssl_context=security.tls,
            mechanism=security.mechanism,
        )
    return security.tls and faust.SSLCredentials(security.tls)
