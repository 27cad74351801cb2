"""PostgreSQL, with a pool that fails fast while the server is down, and is back as soon as the server is."""

from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError, connect
from psycopg_pool import PoolTimeout

from memory.core.cooldown import Cooldown

# Each is as long as the pool's time-out.
_WAITS = 10
_COOLDOWN_SECONDS = 1
_cooldown, _cause = Cooldown(), ""


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        for _ in range(_WAITS):
            if _cooldown.is_active:
                raise OperationalError(_cause)
            try:
                return super().get_new_connection(conn_params)
            except PoolTimeout:
                self._look_into_it(conn_params)
        raise OperationalError("Every connection is in use. Raise HUMANLIKE_DATABASE_POOL.")

    def _look_into_it(self, parameters: dict[str, Any]) -> None:
        """The pool does not say whether it is busy, or cannot connect."""
        global _cause
        try:
            connect(**parameters).close()
        except OperationalError as error:
            _cause = str(error)
            _cooldown.start(_COOLDOWN_SECONDS)
            raise
        # After a restart they are all dead, and it would find that out one a second.
        self.pool.check()
