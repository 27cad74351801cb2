"""What the first run sets up."""

import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from memory.core.access.keys import create_key
from memory.core.access.models import Right, Workspace
from memory.core.access.rights import Access

_POSTGRES_LOCK = 0x68756D616E


def migrate() -> None:
    with alone():
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()) or not Group.objects.exists():
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
            _grant_curators()


def set_up() -> dict[str, str]:
    """Migrates, and makes the admin and two keys if there is no admin yet. Returns their secrets, to be shown once."""
    password = secrets.token_hex(10)
    with ThreadPoolExecutor(1) as thread:
        # Hashing takes about as long as migrating a new database, and can use another core.
        is_new = User._meta.db_table not in _tables()
        hashing = thread.submit(make_password, password) if is_new else None
        migrate()
    with alone(), transaction.atomic():
        if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username="admin").exists():
            return {}
        hashed = hashing.result() if hashing else make_password(password)
        User.objects.create(username="admin", password=hashed, is_staff=True, is_superuser=True)
        access = workspace_access("default")
        return {
            "Admin user": "admin",
            "Password": password,
            "Bot key": create_key(access, "bot", rights=[Right.READ, Right.WRITE])[1],
            "Curator key": create_key(access, "curator")[1],
        }


def _tables() -> list[str]:
    with alone():
        return connection.introspection.table_names()


def workspace_access(name: str) -> Access:
    return Access.of_system(Workspace.objects.get_or_create(name=name)[0].pk)


def _grant_curators() -> None:
    """A ready-made group for staff: all of a workspace's content, and nothing that gives access."""
    content = Permission.objects.filter(
        content_type__app_label__in=["memory", "context", "replies", "humanlike_site"]
    )
    content = content.exclude(content_type__model__in=["workspace", "apikey", "webhook"])
    Group.objects.get_or_create(name="Curators")[0].permissions.add(*content)


@contextmanager
def alone() -> Iterator[None]:
    """Several processes may start together."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HUMANLIKE_HOME / "migrate.lock"):
            yield
        return
    # A connection of its own, outside the pool: it fails at once with the cause, and closing it unlocks.
    with connection.wrap_database_errors:
        holder = connection.Database.connect(**connection.get_connection_params())  # type: ignore[attr-defined]
    with holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [_POSTGRES_LOCK])
        yield
