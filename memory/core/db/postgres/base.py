"""PostgreSQL, with a pool that fails fast while the server is down, and is back as soon as the server is."""

import time
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError, connect
from psycopg_pool import PoolTimeout

# Each is as long as the pool's time-out.
_WAITS = 10
_REST_SECONDS = 1
_down_until, _cause = 0.0, ""


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        for _ in range(_WAITS):
            if time.monotonic() < _down_until:
                raise OperationalError(_cause)
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                self._look_into_it(conn_params)
        raise OperationalError("Every connection is in use. Raise HUMANLIKE_DATABASE_POOL.")

    def _look_into_it(self, parameters: dict[str, Any]) -> None:
        """The pool does not say whether it is busy, or cannot connect."""
        global _down_until, _cause
        try:
            connect(**parameters).close()
        except OperationalError as error:
            _down_until, _cause = time.monotonic() + _REST_SECONDS, str(error)
            raise
        # After a restart they are all dead, and it would find that out one a second.
        self.pool.check()
