import replies.conversations.messages_admin
import replies.delivery.admin
import replies.events.admin
import replies.webhooks.admin  # noqa: F401
