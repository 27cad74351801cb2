"""Rows become memories."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import cast

from django.db import transaction
from django.utils.translation import gettext_noop as _

from context.conversations.services import Address, open_conversation
from humanlike_site.transfer.formats.memory_rows import Row
from humanlike_site.transfer.imports.job import Job
from humanlike_site.transfer.imports.matching import WHOSE, Plan, Values
from memory.characters.services import ensure_character, ensure_person, ensure_scene
from memory.core.db.queries import batches
from memory.core.errors import Problem
from memory.history.models import Change
from memory.history.recording import change_of
from memory.memories.indexing import describe, home_of
from memory.memories.models import Memory
from memory.memories.services import edit_memory
from memory.memories.types import MemoryValues
from memory.search.models import Document, Staged
from memory.search.scopes import ensure_scope, lock_memories
from memory.search.staging import BATCH, Staging, discard, staging


def import_memories(job: Job, rows: Sequence[Row]) -> None:
    by_character, has_users = defaultdict(list), any("person" in row.values for row in rows)
    for row in rows:
        if "user" in job.options:
            row.values.setdefault("person", job.options["user"])
        if "scene" in job.options:
            row.values.setdefault("scene", job.options["scene"])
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
                lock_memories(plan.character)
                for memory, changes in plan.edits:
                    edit_memory(job.access, memory, cast(MemoryValues, changes), "Imported.")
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
            Memory.objects.bulk_create(memories)
            Change.objects.bulk_create(changes)

    def _memory(self, key: str, values: Values) -> Memory:
        own = {name: value for name, value in values.items() if name not in ("id", "character", *WHOSE[1:])}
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
