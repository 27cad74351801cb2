import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from humanlike_site.management import base
from humanlike_site.operations.backups.backup import back_up, keep_newest, name_in


class Command(base.Command):
    help = (
        "Writes all data to one compressed file, as it was at one moment. It is safe beside a running server. "
        "The file is encrypted if HUMANLIKE_BACKUP_PASSPHRASE is set."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="Or a folder, in which it is named after the time.")
        parser.add_argument("--encrypt", action="store_true", help="Ask for a passphrase, if none is set.")
        parser.add_argument(
            "--keep", type=int, metavar="N", help="In a folder: then delete all but the newest N."
        )

    def handle(
        self, *args: Any, file: str, encrypt: bool, keep: int | None, verbosity: int, **options: Any
    ) -> None:
        is_folder = file.endswith(("/", os.sep)) or Path(file).is_dir()
        if keep is not None and (keep < 1 or not is_folder):
            raise CommandError("--keep needs a folder, and a number from 1 up.")
        passphrase = base.passphrase(ask=encrypt, twice=True)
        if is_folder:
            Path(file).mkdir(mode=0o700, parents=True, exist_ok=True)
        path = name_in(Path(file)) if is_folder else Path(file)
        with base.progress_bar("Backing up", shown=verbosity > 0) as progress:
            back_up(path, passphrase, progress)
        if keep:
            keep_newest(path.parent, keep)
        self.stdout.write(
            f"Wrote {path}: {path.stat().st_size / 2**20:,.1f} MB, {'' if passphrase else 'not '}encrypted."
        )
