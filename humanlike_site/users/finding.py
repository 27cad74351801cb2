from django.db.models import QuerySet

from context.conversations.models import Conversation
from memory.access.rights import Access
from memory.characters.models import Person
from memory.errors import Problem
from memory.search.models import Document
from replies.delivery.models import Reply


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
