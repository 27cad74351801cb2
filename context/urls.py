from django.urls import path

from context.conversations import api
from context.novels import api as novels
from context.writing import api as writing

CONVERSATION = "api/v1/characters/<str:character>/conversations/<str:conversation>"
NOVEL = "api/v1/novels/<str:novel>"

urlpatterns = [
    path("api/v1/characters/<str:character>/conversations", api.ConversationsView.as_view()),
    path(f"{CONVERSATION}/messages/<str:message>", api.MessageView.as_view()),
    path(f"{CONVERSATION}/history", api.HistoryView.as_view()),
    path(f"{CONVERSATION}/recall", api.RecallView.as_view()),
    path(f"{CONVERSATION}/context", api.ContextView.as_view()),
    path("api/v1/novels", novels.NovelsView.as_view()),
    path(NOVEL, novels.NovelView.as_view()),
    path(f"{NOVEL}/manuscript", novels.ManuscriptView.as_view()),
    path(f"{NOVEL}/chapters", novels.ChaptersView.as_view()),
    path(f"{NOVEL}/chapters/<str:chapter>", novels.ChapterView.as_view()),
    path(f"{NOVEL}/elements", novels.ElementsView.as_view()),
    path(f"{NOVEL}/elements/<str:element>", novels.ElementView.as_view()),
    path(f"{NOVEL}/links", novels.LinksView.as_view()),
    path(f"{NOVEL}/links/<str:link>", novels.LinkView.as_view()),
    path(f"{NOVEL}/names", novels.NamesView.as_view()),
    path("api/v1/ai/context/build", writing.BuildView.as_view()),
    path("api/v1/ai/context/search", writing.SearchView.as_view()),
    path("api/v1/ai/context/compress", writing.CompressView.as_view()),
    path("api/v1/ai/context/relevance", writing.RelevanceView.as_view()),
]
