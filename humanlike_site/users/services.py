"""Finds one user, and erases them from every app."""

from uuid import uuid4

from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import QuerySet

from context.conversations.models import Conversation, Message
from context.conversations.services import lock_conversation
from context.messages.transcript import remove_messages
from humanlike_site.controller.tabs import clear_tabs
from humanlike_site.transfer.imports.uploads import forget_uploads
from memory.characters.models import Character, Person
from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.core.db.queries import batches
from memory.core.db.sqlite import journal
from memory.core.errors import Problem
from memory.history.models import Change
from memory.memories.models import Memory
from memory.search.corpus import indexes
from memory.search.documents import remove_documents
from memory.search.models import Document, Scope
from memory.search.scopes import lock_memories, scope_name
from replies.conversations.services import erase_conversation
from replies.delivery.models import Reply
from replies.delivery.outbox import outbox_of
from replies.events.log import blank
from replies.events.models import Event
from replies.turns.models import PendingTurn


def erase_user(access: Access, person: Person) -> None:
    """In groups, the character's answers to them go too. A limited key erases only what its characters hold."""
    access.require(Right.WRITE)
    characters = access.scope(Character.objects.filter(workspace=person.workspace_id))
    with transaction.atomic():
        scopes = Scope.objects.filter(character__in=characters)
        theirs = Scope.objects.filter(person=person).values("pk")
        held = scopes.filter(pk__in=theirs.union(Document.objects.filter(person=person).values("scope")))
        held_by = list(characters.filter(pk__in=held.values("character")).order_by("pk"))
        own_scopes = Scope.objects.filter(name__in=[scope_name(character.pk) for character in held_by])
        touched = dict([*held.values_list("pk", "token"), *own_scopes.values_list("pk", "token")])
        conversations = _lock_conversations(access, person)
        for character in held_by:
            lock_memories(character)
        _forget_admin_log(access, person)
        remove_documents(
            Document.objects.filter(memory__in=access.scope(Memory.objects.filter(person=person)))
        )
        for conversation in conversations:
            if conversation.is_group:
                remove_messages(conversation, conversation.messages.filter(document__person=person))
            else:
                erase_conversation(access, conversation)
        for group in (conversation for conversation in conversations if conversation.is_group):
            with outbox_of(group) as outbox:
                outbox.cancel(lambda reply: reply.concerns_id == person.pk, "requested")
            for rows in (
                group.replies.filter(concerns=person),
                PendingTurn.objects.filter(conversation=group, person=person),
            ):
                rows.delete()
        blank(access.scope(Event.objects.filter(person=person.pk)))
        scopes.filter(person=person).delete()
        # A new token makes every process drop what it has cached of a scope.
        for pk in touched:
            Scope.objects.filter(pk=pk).update(token=uuid4())
        clear_tabs(person.workspace_id, [character.ref for character in held_by])
        forget_uploads(person.workspace_id)
        if access.characters is None:
            person.delete()
    indexes.forget(set(touched.values()))
    transaction.on_commit(journal.empty)


def _lock_conversations(access: Access, person: Person) -> list[Conversation]:
    conversations = list(conversations_with(access, person).select_related("character"))
    for conversation in conversations:
        lock_conversation(conversation)
    return conversations


def _forget_admin_log(access: Access, person: Person) -> None:
    theirs: list[QuerySet] = [
        Person.objects.filter(pk=person.pk),
        Conversation.objects.filter(person=person),
        Message.objects.filter(document__person=person),
        Reply.objects.filter(concerns=person),
        Memory.objects.filter(person=person),
        Change.objects.filter(memory__person=person),
    ]
    for rows in theirs:
        entries = LogEntry.objects.filter(content_type=ContentType.objects.get_for_model(rows.model))
        for batch in batches([str(pk) for pk in access.scope(rows).values_list("pk", flat=True)]):
            entries.filter(object_id__in=batch).delete()


def find_user(access: Access, ref: str) -> Person:
    if person := access.scope(Person.objects.filter(ref=ref)).first():
        return person
    raise Problem.missing("user", ref)


def conversations_with(access: Access, person: Person) -> QuerySet[Conversation]:
    # A union, since both databases answer an OR of subqueries by reading every conversation.
    involved = (
        Conversation.objects.filter(person=person)
        .values("pk")
        .union(
            Document.objects.filter(person=person).values("thread"),
            Reply.objects.filter(concerns=person).values("conversation"),
        )
    )
    return access.scope(Conversation.objects.filter(pk__in=involved)).order_by("pk")
