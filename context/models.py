from context.conversations.models import Conversation, Message
from context.novels.models import Chapter, Element, Link, Novel

__all__ = ["Chapter", "Conversation", "Element", "Link", "Message", "Novel"]
