"""A model, and what a few probe sentences show about it."""

import threading
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory.language.scripts import is_chinese

Vectors = NDArray[np.float32]
_MOST_RECENT = 256

# No two of these are related.
_ENGLISH = [
    "My bicycle has a flat tyre.",
    "What time does the bakery open?",
    "She plays the violin in an orchestra.",
    "I have a terrible headache.",
    "The volcano erupted last century.",
    "We should repaint the kitchen.",
    "Do you enjoy chess?",
    "Interest rates went up again.",
]
_CHINESE = [
    "我的自行车轮胎瘪了。",
    "面包店几点开门？",
    "她在乐团里拉小提琴。",
    "我头疼得厉害。",
    "这座火山上个世纪喷发过。",
    "我们该把厨房重新刷一遍漆。",
    "你喜欢下棋吗？",
    "利率又涨了。",
]
# The same things in other words, which share as few characters as they can.
_CHINESE_AGAIN = [
    "单车爆胎",
    "糕饼铺营业时间",
    "交响音乐演奏家",
    "脑袋很痛",
    "岩浆",
    "装修灶间",
    "爱好博弈",
    "央行加息",
]


class Embedder:
    def __init__(self, model: Callable[[Sequence[str]], Vectors]) -> None:
        self._model = model
        self._recent: dict[bytes, Vectors] = {}
        self._recent_lock = threading.Lock()
        english, chinese, again = (_unit(model(texts)) for texts in (_ENGLISH, _CHINESE, _CHINESE_AGAIN))
        # An English-only model makes Chinese recall worse than no model does.
        self.reads_chinese = int(((again @ chinese.T).argmax(axis=1) == np.arange(len(again))).sum()) >= 6
        self._floors = {False: _noise(english), True: _noise(chinese)}

    def reads(self, text: str) -> bool:
        return self.reads_chinese or not is_chinese(text)

    def floor(self, text: str) -> float:
        """The similarity that unrelated texts in this language reach by chance. It differs much by model."""
        return self._floors[is_chinese(text)]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """A message is embedded as a query, as a document and as a fact, so recent vectors are kept."""
        keys = [blake2b(text.encode(), digest_size=16).digest() for text in texts]
        vectors = {key: vector for key in keys if (vector := self._recent.get(key)) is not None}
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in vectors}:
            vectors.update(zip(new, _unit(self._model(list(new.values()))), strict=True))
            with self._recent_lock:
                self._recent.update(vectors)
                for key in list(self._recent)[:-_MOST_RECENT]:
                    del self._recent[key]
        return np.array([vectors[key] for key in keys])


def likeness(cosines: NDArray[Any], floor: float) -> NDArray[np.float64]:
    """From 0, at what unrelated texts reach by chance, to 1 for the same thing in other words."""
    return np.clip((cosines.astype(np.float64) - floor) / (0.65 * (1 - floor)), 0, 1)


def pack(vector: Vectors) -> bytes:
    """A byte a dimension. The scale is dropped, since only the direction counts."""
    return np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8).tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    return _unit(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32))


def _unit(vectors: Vectors) -> Vectors:
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None]
    return vectors


def _noise(unrelated: Vectors) -> float:
    similarities = (unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)]
    return min(float(similarities.mean() + 2 * similarities.std()), 0.95)
