"""Rows become memories. One that is there already, even edited or deleted since, is not added again."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import cache, partial
from hashlib import blake2b
from typing import Any

from django.db import transaction
from django.utils.translation import gettext_noop as _

from context.conversations.models import Conversation
from context.conversations.opening import Address, open_conversation
from humanlike_site.files.lorebooks import SOURCE
from humanlike_site.files.memory_rows import Row
from humanlike_site.files.times import in_zone
from humanlike_site.importing.job import Job
from memory.characters.changes import ensure_character, ensure_person, ensure_scene
from memory.characters.models import Character
from memory.database import batches
from memory.errors import Problem, Reason
from memory.history.recording import change_of, lock_mind
from memory.memories.changes import edit_memory
from memory.memories.indexing import describe, home_of
from memory.memories.models import Memory
from memory.prepared import Prepared, insert
from memory.search.documents import ensure_scope
from memory.search.models import Document, Staged
from memory.search.staging import BATCH, Staging, discard, staging

Values = dict[str, Any]
_WHOSE = ("kind", "person", "scene", "group")
# They say where a memory came from, and a difference in them is no edit.
_ORIGIN = ("id", "character", "created_at", "slot", "value", "source_ref", *_WHOSE)
_DEFAULT_TRIGGERS = {"keys": [], "secondary": [], "logic": "AND_ANY", "case_sensitive": False, "depth": 2}


def import_memories(job: Job, rows: Sequence[Row]) -> None:
    by_character, has_users = defaultdict(list), any("person" in row.values for row in rows)
    for row in rows:
        for name, option in (("person", "user"), ("scene", "scene")):
            if option in job.options:
                row.values.setdefault(name, job.options[option])
        owners = (Memory.Kind.INTERACTION, "person"), (Memory.Kind.SCENE, "scene")
        row.values["kind"] = next((kind for kind, owner in owners if owner in row.values), Memory.Kind.SELF)
        if "person" not in row.values and not job.options.get("public"):
            if row.suspect:
                message = f"Is '{row.suspect}' the user? Rename it to userId, or set 'public' if anyone may hear this."
                raise Problem.at(row.where, message)
            if has_users and row.suspect is not None:
                job.skipped.add(_("Rows with no user, which every user may hear"), row.where)
        by_character[row.values.get("character")].append(row)
    if "character" in job.options:
        if len(by_character.keys() - {None}) > 1:
            raise Problem.at(
                "character", "The file names several characters. Leave this out, or split the file."
            )
        by_character = defaultdict(list, {None: list(rows)})
    write(job, [Plan(job, job.character(ref), theirs) for ref, theirs in by_character.items() if theirs])


class Plan:
    """Which of one character's rows are new, and which would change a memory."""

    def __init__(self, job: Job, character: Character, rows: Sequence[Row]) -> None:
        self.job, self.character = job, character
        self.new: list[tuple[str, Values]] = []
        self.edits: list[tuple[Memory, Values]] = []
        self.matched: set[int] = set()
        self._check_groups(rows)
        self._by_ref, self._by_identity = self._stored()
        for key, row, values in self._keyed(rows):
            if not (memory := self._match(key, values)):
                self.new.append((key, values))
                job.added[_noun(values)] += 1
                self._check_for_public_copy(row, values)
            elif not (changes := _changes(memory, values)):
                job.unchanged[_noun(values)] += 1
            elif job.options.get("replace"):
                self.edits.append((memory, changes))
                job.updated[_noun(values)] += 1
            else:
                job.skipped.add(
                    _("Already there with other values, or deleted. 'replace' overwrites them"), row.where
                )

    def ref_of(self, key: str) -> str:
        return f"mem_{blake2b(f'{self.character.pk}:{key}'.encode(), digest_size=10).hexdigest()}"

    def _check_for_public_copy(self, row: Row, values: Values) -> None:
        """An earlier import of the same row may have lacked its user."""
        public = values | {"kind": Memory.Kind.SELF, "person": None}
        for pk in self._by_identity.get(_identity(public), ()) if "person" in values else ():
            if self.job.options.get("replace") and (memory := _memory_with.first(pk)):
                self.edits.append((memory, {"deleted": True}))
                self.job.updated["self_memories"] += 1
            else:
                self.job.skipped.add(
                    _("Also there for every user to hear. 'replace' deletes that copy"), row.where
                )

    def _check_groups(self, rows: Sequence[Row]) -> None:
        named = {row.values["group"] for row in rows if "group" in row.values}
        direct = Conversation.objects.filter(character=self.character.pk or 0, is_group=False)
        for refs in batches(sorted(named)):
            if found := direct.filter(ref__in=refs).first():
                raise Problem.at(
                    "groupId", f"'{found.ref}' is a direct conversation.", Reason.CONVERSATION_DIFFERS
                )

    def _stored(self) -> tuple[dict[str, int], dict[tuple[Any, ...], list[int]]]:
        rows = Memory.objects.filter(character=self.character.pk or 0, document__staged=None).order_by("-pk")
        groups = dict(
            Conversation.objects.filter(character=self.character.pk or 0, is_group=True).values_list(
                "pk", "ref"
            )
        )
        by_ref, by_identity = {}, defaultdict(list)
        columns = (
            "pk",
            "ref",
            "deleted",
            "kind",
            "person__ref",
            "scene__ref",
            "group",
            "content",
            "triggers",
        )
        for pk, ref, deleted, kind, person, scene, group, content, triggers in rows.values_list(
            *columns
        ).iterator():
            by_ref[ref] = pk
            if not deleted:
                whose = dict(zip(_WHOSE, (kind, person, scene, groups.get(group)), strict=True))
                by_identity[_identity(whose | {"content": content, "triggers": triggers})].append(pk)
        return by_ref, by_identity

    def _keyed(self, rows: Sequence[Row]) -> Iterator[tuple[str, Row, Values]]:
        zone, seen, alike = self.job.zone(self.character), set(), Counter[str]()
        for row in rows:
            values: Values = {
                name: in_zone(v, zone) if isinstance(v, datetime) else v for name, v in row.values.items()
            }
            if "triggers" in values:
                values["triggers"] = _without_defaults(values["triggers"])
            if (whole := repr(sorted(values.items()))) in seen:
                self.job.skipped.add(_("Repeats of an earlier row"), row.where)
                continue
            seen.add(whole)
            key = _key(values)
            alike[key] += 1
            yield f"{key}#{alike[key]}", row, values

    def _match(self, key: str, values: Values) -> Memory | None:
        named = [self._by_ref.get(values.get("id", "")), self._by_ref.get(self.ref_of(key))]
        for pk in (*named, *reversed(self._by_identity.get(_identity(values), []))):
            if pk and pk not in self.matched and (memory := _memory_with.first(pk)):
                if _identity(values)[:3] != (
                    memory.kind,
                    *(o and o.ref for o in (memory.person, memory.scene)),
                ):
                    raise Problem.at(
                        "id", f"{memory.ref} is about another user or scene. To add a copy, clear its id."
                    )
                self.matched.add(pk)
                return memory
        return None


def write(job: Job, plans: Sequence[Plan], finish: Callable[[], None] = lambda: None) -> None:
    """`finish` runs in the transaction that makes it all visible."""
    if job.dry_run:
        return
    done, total = 0, sum(len(plan.new) for plan in plans)
    with transaction.atomic() if total <= BATCH else nullcontext(), staging() as staged:
        for plan in plans:
            plan.character, _created = ensure_character(job.access, plan.character.ref)
            stager = _Stager(plan, staged)
            for rows in batches(plan.new, BATCH):
                stager.add(rows)
                job.progress(done := done + len(rows), total)
        with transaction.atomic():
            for plan in sorted(plans, key=lambda plan: plan.character.pk):
                lock_mind(plan.character)
                for memory, changes in plan.edits:
                    edit_memory(job.access, memory, changes, "Imported.")
            finish()
            Memory.objects.filter(document__in=Staged.objects.filter(token=staged.token).values("pk")).update(
                deleted=False
            )
            staged.publish()


class _Stager:
    def __init__(self, plan: Plan, staged: Staging) -> None:
        self.plan, self.staged, self.access = plan, staged, plan.job.access
        self.person = cache(partial(ensure_person, self.access))
        self.scene = cache(partial(ensure_scene, self.access))
        self.scope = cache(partial(ensure_scope, plan.character))
        self.group = cache(
            lambda ref: (
                open_conversation(self.access, Address(plan.character.ref, ref), {"group": True})[0].pk
            )
        )

    def add(self, rows: Sequence[tuple[str, Values]]) -> None:
        memories = [self._memory(key, values) for key, values in rows]
        changes = [change_of(self.access, memory, None, "Imported.") for memory in memories]
        # An import of the same rows that was killed still holds their ids.
        discard(Staged.objects.filter(document__memory__ref__in=[memory.ref for memory in memories]))
        with transaction.atomic():
            self.staged.add([memory.document for memory in memories])
            for memory in memories:
                memory.document_id, memory.deleted = memory.document.pk, True
            insert(memories)
            for memory, change in zip(memories, changes, strict=True):
                change.memory_id = memory.pk
            insert(changes)

    def _memory(self, key: str, values: Values) -> Memory:
        own = {name: value for name, value in values.items() if name not in ("id", "character", *_WHOSE[1:])}
        memory = Memory(
            character=self.plan.character, ref=self.plan.ref_of(key), **{"source": "IMPORT", **own}
        )
        memory.person = self.person(values["person"]) if "person" in values else None
        memory.scene = self.scene(values.get("scene"))
        memory.group = self.group(values["group"]) if "group" in values else 0
        memory.stands_alone = True
        memory.document = Document(scope_id=self.scope(*home_of(memory)).pk)
        describe(memory.document, memory)
        return memory


def _key(values: Values) -> str:
    """What stays the same when a row is edited, if anything does."""
    if values.get("id", "").startswith("mem_"):  # Only our own ids are unique: every spreadsheet has a row 1.
        return str(values["id"])
    *whose, content, keys = _identity(values)
    entry = values.get("metadata", {}).get("entry") if values.get("source") == SOURCE else None
    if isinstance(entry, dict) and "id" in entry and (keys or entry.get("comment")):
        return repr((whose, entry.get("id"), keys or entry["comment"]))
    return repr((whose, content, keys))


def _identity(values: Mapping[str, Any]) -> tuple[Any, ...]:
    keys = tuple(values.get("triggers", {}).get("keys", ()))
    return (str(values["kind"]), *(values.get(name) for name in _WHOSE[1:]), values["content"], keys)


def _without_defaults(triggers: Mapping[str, Any]) -> Values:
    return {name: value for name, value in triggers.items() if value != _DEFAULT_TRIGGERS[name]}


def _changes(memory: Memory, values: Values) -> Values:
    wanted = {"deleted": False} | {name: value for name, value in values.items() if name not in _ORIGIN}
    if "triggers" in wanted and wanted.pop("triggers") != _without_defaults(memory.triggers):
        wanted["triggers"] = dict.fromkeys(_DEFAULT_TRIGGERS) | values["triggers"]
    if (
        memory.source == SOURCE
        and memory.source_ref != values.get("source_ref")
        and memory.content == values["content"]
    ):
        return {}  # The same entry, in a card and in the World Info that goes with it.
    return {name: value for name, value in wanted.items() if getattr(memory, name) != value}


def _noun(values: Values) -> str:
    if values.get("source") == SOURCE:
        return "lorebook_entries"
    return {"SELF_MEMORY": "self_memories", "SCENE_MEMORY": "scene_memories"}.get(
        values["kind"], "interaction_memories"
    )


_memory_with = Prepared(lambda pk: Memory.objects.filter(pk=pk).select_related("person", "scene"))
