from context.conversations.models import Conversation, Message

__all__ = ["Conversation", "Message"]
