"""SillyTavern's chat files."""

from collections import Counter
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext_noop as _

from humanlike_site.transfer.formats.chats import Chat, Line, check_length, digest, id_from, sent_at
from humanlike_site.transfer.formats.json_text import mapping, string
from humanlike_site.transfer.formats.skipped import Skipped
from memory.core.db.steps import giving_way

_CHARACTER = "character"


def is_chat(values: list[tuple[str, Any]]) -> bool:
    marks = {"mes", "chat_metadata", "character_name"}
    return any(isinstance(value, dict) and not marks.isdisjoint(value) for _where, value in values[:2])


def read(values: list[tuple[str, Any]], skipped: Skipped) -> Chat:
    header = mapping(values[0][1], values[0][0])
    lines, seen, cast, user = list[Line](), Counter[str](), set(), ""
    for where, value in giving_way(values["mes" not in header :]):
        row = mapping(value, where)
        text, name = (string(row.get(field), f"{where}, {field}").strip() for field in ("mes", "name"))
        if row.get("is_system") or not text:
            skipped.add(_("Hidden messages") if text else _("Messages with no text"), where)
            continue
        check_length(text, where)
        speaker = _CHARACTER
        if row.get("is_user"):
            # The user may change persona within a chat, and is still one person.
            speaker = user = user or f"sillytavern:{id_from(name, 'user')}"
        elif row.get("original_avatar"):  # Only a group's messages say which card wrote them.
            cast.add(name)
        content = repr((speaker == _CHARACTER, row.get("send_date"), text))
        seen[content] += 1
        at = sent_at(row.get("send_date"), f"{where}, send_date")
        if not at and not lines:
            at = sent_at(header.get("create_date"), "create_date")
        lines.append(Line(where, digest(f"{content}{seen[content]}"), speaker, name, text, at))
    # Named after its start, so that a later copy of the same chat adds only what is new.
    start = header.get("create_date") or (lines and (lines[0].at or lines[0].id))
    ref = f"sillytavern:{digest(repr((str(start), lines and lines[0].speaker)))}"
    if len(cast) > 1:
        own = [
            replace(n, speaker_id=f"sillytavern:card:{id_from(n.speaker, 'card')}")
            if n.speaker_id == _CHARACTER
            else n
            for n in lines
        ]
        return Chat(ref, own, is_group=True, ids_follow_text=True)
    return Chat(
        ref,
        lines,
        character=next((line for line in lines if line.speaker_id == _CHARACTER), None),
        ids_follow_text=True,
    )
