"""The models that HUMANLIKE_EMBEDDINGS names. They load in the background, and search goes on without them."""

import logging
import threading
import zlib
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from django.conf import settings

from memory.core.cooldown import Cooldown
from memory.embeddings.embedder import Embedder, Vectors
from memory.embeddings.local import LocalModel
from memory.embeddings.remote import RemoteModel
from memory.language.scripts import is_chinese
from memory.redaction.rules import redactor

logger = logging.getLogger(__name__)
ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
CHINESE_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_RETRY_SECONDS = (5, 600)


class EmbeddingsStatus(NamedTuple):
    name: str | None
    state: str
    error: str


class EmbeddingBackend:
    """One model."""

    def __init__(self, source: str, remote_model: str, is_needed: bool = True) -> None:
        # It is neither downloaded nor loaded until then.
        self.is_needed = is_needed
        self._source, self._remote_model = source, remote_model
        self._is_remote = source.startswith(("http://", "https://"))
        self.state = "off" if source.lower() == "off" else "loading"
        self.name = None if self.state == "off" else self._public_name()
        # Stored with each vector, so that two models' vectors are never compared.
        self.code = zlib.crc32(self.name.encode()) + 1 if self.name else 0
        self.embedder: Embedder | None = None
        self.error = ""
        self._loading = threading.Lock()
        self._cooldown, self._retry_seconds = Cooldown(), _RETRY_SECONDS[0]

    def load_in_background(self) -> None:
        if self._is_due() and not self._loading.locked():
            threading.Thread(target=self.load, name="model", daemon=True).start()

    def load(self) -> None:
        with self._loading:
            if not self._is_due():
                return
            try:
                if self._is_remote:
                    self.embedder = Embedder(
                        RemoteModel(self._source, self._remote_model, settings.HUMANLIKE_EMBEDDINGS_KEY)
                    )
                else:
                    self.embedder = Embedder(LocalModel(self._source))
            except Exception as error:
                self._fail(error)
            else:
                self.state, self.error = "ready", ""

    def embed(self, texts: list[str]) -> Vectors | None:
        """None if there is no model just now. The status says why."""
        if not (embedder := self.embedder):
            return None
        try:
            vectors = embedder.embed(texts)
        except Exception as error:
            self._fail(error)
            return None
        self._retry_seconds = _RETRY_SECONDS[0]
        return vectors

    def outgoing(self, text: str, workspace_id: int) -> str:
        return redactor(workspace_id)(text) if self._is_remote else text

    def _is_due(self) -> bool:
        return self.is_needed and self.state in ("loading", "unavailable") and not self._cooldown.is_active

    def _fail(self, error: Exception) -> None:
        self.embedder, self.state = None, "unavailable"
        self.error = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"[:300]
        self._cooldown.start(self._retry_seconds)
        self._retry_seconds = min(self._retry_seconds * 2, _RETRY_SECONDS[1])
        logger.warning("The embedding model is unavailable, so recall goes by keyword: %s", self.error)

    def _public_name(self) -> str:
        if not self._is_remote:
            return self._source
        return f"{self._remote_model or 'default'} at {urlsplit(self._source).netloc.rpartition('@')[2]}"


def all_backends() -> tuple[EmbeddingBackend, ...]:
    """The main model first. With `auto`, a second one reads Chinese."""
    return _backends(settings.HUMANLIKE_EMBEDDINGS, settings.HUMANLIKE_EMBEDDINGS_MODEL)


def get_backend(text: str = "") -> EmbeddingBackend:
    """The model for this text. Asking for one is what makes it needed."""
    backend = all_backends()[-1 if is_chinese(text) else 0]
    backend.is_needed = True
    return backend


def embeddings_status() -> EmbeddingsStatus:
    """The models that are needed, as one. The state is that of the one which is furthest from ready."""
    needed = [backend for backend in all_backends() if backend.is_needed]
    worst = min(needed, key=lambda backend: ("loading", "unavailable", "ready", "off").index(backend.state))
    name = ", ".join(backend.name for backend in needed if backend.name)
    return EmbeddingsStatus(name or None, worst.state, worst.error)


@cache
def _backends(source: str, remote_model: str) -> tuple[EmbeddingBackend, ...]:
    if source.lower() == "auto":
        return EmbeddingBackend(ENGLISH_MODEL, ""), EmbeddingBackend(CHINESE_MODEL, "", is_needed=False)
    return (EmbeddingBackend(source, remote_model),)
