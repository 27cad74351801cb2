from context.conversations.models import Conversation, Message
from context.novels.models import Chapter, Element, Link, Novel
from context.reading.models import Bookmark, Highlight

__all__ = ["Bookmark", "Chapter", "Conversation", "Element", "Highlight", "Link", "Message", "Novel"]
