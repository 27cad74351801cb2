import asyncio
import re
from argparse import ArgumentParser
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from django.core.management import CommandError

from humanlike_site import environment as env
from humanlike_site.management import base


class Command(base.Command):
    help = (
        "Puts a character on Telegram. It needs HUMANLIKE_KEY (a bot key) and TELEGRAM_BOT_TOKEN, "
        "and uses only the public API, so it may run on another machine."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--character", type=base.ref, required=True)
        parser.add_argument(
            "--url", help="Humanlike's address. HUMANLIKE_URL, or else http://127.0.0.1:8000."
        )
        parser.add_argument(
            "--key", help="In place of HUMANLIKE_KEY. Other users of this machine can see it."
        )
        parser.add_argument("--token", help="In place of TELEGRAM_BOT_TOKEN. Other users can see it too.")
        parser.add_argument("--bot-api", help="A Bot API server of your own. TELEGRAM_BOT_API by default.")
        parser.add_argument(
            "--allow",
            type=int,
            action="append",
            default=[],
            metavar="ID",
            help="Hear only this user or chat. May be repeated.",
        )
        parser.add_argument(
            "--no-auto-reply", action="store_true", help="A program of yours posts the replies."
        )

    def handle(self, *args: Any, character: str, **options: Any) -> None:
        if not find_spec("aiogram"):
            raise CommandError("This needs the 'telegram' extra: pip install 'aiogram>=3.20,<4'.")
        key, token = (
            options["key"] or env.text("HUMANLIKE_KEY"),
            options["token"] or env.text("TELEGRAM_BOT_TOKEN"),
        )
        url = options["url"] or env.url("HUMANLIKE_URL") or "http://127.0.0.1:8000"
        if not token:
            raise CommandError("Set TELEGRAM_BOT_TOKEN to the token that @BotFather gave you.")
        if not re.fullmatch(r"\w+", key, re.ASCII):
            raise CommandError(
                "Set HUMANLIKE_KEY to a key. 'humanlike key create telegram --can read,write' prints one."
            )
        if not re.match(r"https?://[\w\[]", url):
            raise CommandError("--url must start with http:// or https://.")
        from humanlike_site.platforms.client import ApiClient, Stop
        from humanlike_site.platforms.telegram import runner

        def say(line: str) -> None:
            self.stdout.write(line)
            self.stdout.flush()

        try:
            bot = runner.make_bot(token, options["bot_api"] or env.url("TELEGRAM_BOT_API"))
            service = ApiClient(url, key, character)
            with suppress(KeyboardInterrupt):
                asyncio.run(runner.run(bot, service, options["allow"], not options["no_auto_reply"], say))
        except Stop as stop:
            raise CommandError(stop) from None
