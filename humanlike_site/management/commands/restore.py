from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from humanlike_site.management import base
from humanlike_site.operations.backups.archive import is_encrypted
from humanlike_site.operations.backups.restore import restore, verify


class Command(base.Command):
    help = (
        "Fills a new installation, on SQLite or PostgreSQL, from a backup of either. It overwrites no data."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--dry-run", action="store_true", help="Only check that the file is whole.")

    def handle(self, *args: Any, file: Path, dry_run: bool, **options: Any) -> None:
        passphrase = base.passphrase(ask=is_encrypted(file))
        with base.explained(f"{file}: "), base.progress_bar("Restoring") as progress:
            header = verify(file, passphrase) if dry_run else restore(file, passphrase, progress)
        found = f"{sum(header['rows'].values()):,} rows from {header['created_at'][:19]}Z"
        self.stdout.write(
            f"It is whole: {found}."
            if dry_run
            else f"Restored {found}. Any key revoked or user erased after that is back."
        )
