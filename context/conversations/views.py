from context.conversations.models import Conversation
from context.conversations.services import Address, find_conversation
from memory.core.api.views import View


class ConversationBaseView(View):
    """A view under /characters/{character}/conversations/{conversation}."""

    @property
    def address(self) -> Address:
        return Address(self.kwargs["character"], self.kwargs["conversation"])

    def conversation(self) -> Conversation:
        return find_conversation(self.access, self.address)
