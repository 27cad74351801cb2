"""A model behind an endpoint, whose limits are found by trying.

Servers do not agree on how to say what is wrong: a text that is too long gets 400, 413, 500 or an error inside a 200.
So after any failure, a harmless sentence is sent. If that fails too, it is an outage. If not, the input is divided.
"""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from memory.embeddings.embedder import HARMLESS, Vectors
from memory.embeddings.endpoint import Endpoint, EndpointError, Unreachable

logger = logging.getLogger(__name__)
_MOST_TEXTS = 32
# A longer text is sent in pieces. A shorter one than the least is not refused for its length.
_MOST_CHARACTERS, _LEAST_CHARACTERS = 2000, 200
_ATTEMPTS = 3
_TOO_MANY = (400, 413, 422)
# None is a request that got no answer.
_CRASHED = (None, 500, 502)


class RemoteModel:
    """A text that the endpoint refuses gets a vector of zeros. An outage raises EndpointError."""

    def __init__(self, url: str, model: str, key: str) -> None:
        self._endpoint = Endpoint(url, model, key)
        self._most_texts, self._width, self._is_up = _MOST_TEXTS, 0, False
        # How often the endpoint went down on each text, by the text's hash.
        self._crashes = Counter[int]()

    def __call__(self, texts: Sequence[str], prefix: str = "") -> Vectors:
        pieces = [_pieces(text, _MOST_CHARACTERS) for text in texts]
        vectors = iter(self._embed_all([piece for own in pieces for piece in own], prefix))
        return np.array([_joined(own, [next(vectors) for _ in own]) for own in pieces], np.float32)

    def check(self) -> None:
        """Raises EndpointError in an outage."""
        try:
            self._request([HARMLESS])
        except EndpointError as error:
            self._is_up = False
            # No user's text was sent, so the server's words can be shown.
            raise type(error)(f"{error} {error.said}".strip(), error.status) from None

    def _embed_all(self, texts: Sequence[str], prefix: str) -> list[Vectors]:
        vectors: list[Vectors] = []
        while batch := texts[len(vectors) : len(vectors) + self._most_texts]:
            if any(hash(text) in self._crashes for text in batch):
                batch = batch[:1]
            vectors += self._embed_batch(batch, prefix)[0]
        return vectors

    def _embed_batch(self, texts: Sequence[str], prefix: str) -> tuple[list[Vectors], bool]:
        """The vectors, and whether the endpoint took the texts as they were."""
        if len(texts) > self._most_texts:
            return self._embed_all(texts, prefix), False
        if len(texts) == 1 and self._crashes[hash(texts[0])] >= _ATTEMPTS:
            del self._crashes[hash(texts[0])]
            return [self._refused("The endpoint goes down whenever it is sent.")], False
        if not isinstance(answer := self._attempt(texts, prefix), EndpointError):
            return list(answer), True
        if len(texts) == 1:
            return [self._embed_failed(texts[0], prefix)], False
        half = (len(texts) + 1) // 2
        first, took_first = self._embed_batch(texts[:half], prefix)
        second, took_second = self._embed_batch(texts[half:], prefix)
        if took_first and took_second and answer.status in _TOO_MANY:
            self._most_texts = half
        return first + second, False

    def _embed_failed(self, text: str, prefix: str) -> Vectors:
        """One text that has just failed by itself."""
        if len(text) > _LEAST_CHARACTERS:
            halves = _pieces(text, len(text) * 3 // 5)
            return _joined(halves, self._embed_all(halves, prefix))
        for _ in range(_ATTEMPTS - 1):
            if not isinstance(answer := self._attempt([text], prefix), EndpointError):
                return np.asarray(answer[0])
        return self._refused(str(answer))

    def _attempt(self, texts: Sequence[str], prefix: str) -> Vectors | EndpointError:
        """It returns an error that the texts may have caused, and raises an outage."""
        was_up = self._is_up
        try:
            vectors = self._request([prefix + text for text in texts])
        except Unreachable:
            self._is_up = False
            raise
        except EndpointError as error:
            try:
                self.check()
            except EndpointError:
                if was_up and error.status in _CRASHED:
                    self._crashes.update(set(map(hash, texts)))
                raise
            return error
        for text in texts:
            self._crashes.pop(hash(text), None)
        return vectors

    def _request(self, texts: Sequence[str]) -> Vectors:
        vectors = self._endpoint.embed(texts)
        self._width, self._is_up = vectors.shape[1], True
        return vectors

    def _refused(self, cause: str) -> Vectors:
        logger.warning("A text cannot be embedded, so it goes by keyword. %s", cause)
        return np.zeros(self._width, np.float32)


def _pieces(text: str, most: int) -> list[str]:
    """Each ends between words, if there is a space near its end."""
    pieces = []
    while len(text) > most:
        end = text.rfind(" ", most * 5 // 6, most) + 1 or most
        pieces.append(text[:end])
        text = text[end:]
    # Endpoints refuse a blank input.
    return [piece for piece in (*pieces, text) if piece.strip()] or [text]


def _joined(pieces: Sequence[str], vectors: Sequence[Vectors]) -> Vectors:
    """The mean direction, by the pieces' lengths. If one piece was refused, so is the text."""
    if len(vectors) == 1:
        return vectors[0]
    if not (norms := np.linalg.norm(vectors, axis=1)).all():
        return np.zeros_like(vectors[0])
    return np.asarray(([len(piece) for piece in pieces] / norms) @ np.array(vectors), np.float32)
