from django.urls import path

from context.conversations import api

CONVERSATION = "api/v1/characters/<str:character>/conversations/<str:conversation>"

urlpatterns = [
    path("api/v1/characters/<str:character>/conversations", api.ConversationsView.as_view()),
    path(f"{CONVERSATION}/messages/<str:message>", api.MessageView.as_view()),
    path(f"{CONVERSATION}/history", api.HistoryView.as_view()),
    path(f"{CONVERSATION}/recall", api.RecallView.as_view()),
    path(f"{CONVERSATION}/context", api.ContextView.as_view()),
]
