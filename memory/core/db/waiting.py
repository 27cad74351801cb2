"""A thread that waits on the network holds no database connection, and so no transaction and no lock."""

from django.db import connection
from django.db.transaction import TransactionManagementError


def in_transaction() -> bool:
    # Django wraps a test in a block with this mark, and `atomic(durable=True)` looks past it in the same way.
    return any(not block._from_testcase for block in connection.atomic_blocks)  # type: ignore[attr-defined]


def release_connection() -> None:
    """Call it before every wait. PostgreSQL's connection goes back to the pool, and the next query takes another."""
    if in_transaction():
        raise TransactionManagementError("A transaction must not wait on the network.")
    # SQLite's connection is the thread's own, and nobody waits for it.
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()
