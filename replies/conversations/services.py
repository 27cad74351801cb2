from django.db import transaction

from context.conversations.models import Conversation
from context.conversations.services import lock_conversation
from context.extraction.services import request_extraction
from context.messages.transcript import remove_messages
from memory.core.access.models import Right
from memory.core.access.rights import Access
from memory.memories.facts import withdraw
from memory.memories.models import Evidence, Memory
from memory.search.documents import remove_documents
from memory.search.models import Document, Scope
from replies.events.log import blank
from replies.events.models import Event


@transaction.atomic
def erase_conversation(access: Access, conversation: Conversation, keep_memories: bool = False) -> None:
    access.require(Right.WRITE)
    lock_conversation(conversation)
    documents = Document.objects.filter(pk__in=conversation.messages.values("pk"))
    extracted = conversation.character.memories.filter(source=Memory.EXTRACTED)
    if keep_memories:
        extracted.filter(evidence__document__in=documents).update(stands_alone=True)
        Evidence.objects.filter(document__in=documents).delete()
    else:
        request_extraction(withdraw(conversation.character, documents))
        # What a curator rewrote has outlived its messages until now.
        rewritten = extracted.filter(session_ref=conversation.ref, evidence=None, stands_alone=False)
        remove_documents(Document.objects.filter(pk__in=rewritten.values("document")))
    remove_messages(conversation, conversation.messages.all())
    blank(Event.objects.filter(workspace=conversation.character.workspace_id, thread=conversation.pk))
    conversation.delete()
    if conversation.is_group:
        Scope.objects.filter(pk=conversation.scope_id or 0, document=None).delete()
