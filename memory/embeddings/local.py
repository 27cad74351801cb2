"""A sentence-embedding model on onnxruntime, from a folder or the Hugging Face Hub."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory.core.priority import yield_to_delivery
from memory.embeddings.files import POOLING, SENTENCEPIECE, WORDS, model_files

_MOST_TOKENS = 256


class LocalModel:
    def __init__(self, name: str) -> None:
        import onnxruntime

        folder, graph = model_files(name)
        self._tokenize, self._words = _tokenizer(folder), graph.with_name(WORDS)
        pooling = json.loads((folder / POOLING).read_text()) if (folder / POOLING).is_file() else {}
        self._first_token = bool(pooling.get("pooling_mode_cls_token"))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core for each call, so that embedding a backlog leaves the others to requests.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
        self._inputs = {given.name: given.shape for given in self._session.get_inputs()}

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # One at a time: padding costs more than batching saves, and would change a quantised model's answer.
        return np.array([self._embed(text) for text in texts], np.float32)

    def _embed(self, text: str) -> NDArray[np.float32]:
        yield_to_delivery()
        tokens = self._tokenize(text[: _MOST_TOKENS * 8])
        if "words" in self._inputs:
            output = self._session.run(None, {"words": self._word_vectors(tokens)})[0]
        else:
            ids = np.array([tokens], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        return np.asarray(
            output if output.ndim == 1 else output[0] if self._first_token else output.mean(axis=0)
        )

    def _word_vectors(self, tokens: list[int]) -> NDArray[np.float32]:
        """Read row by row. A memory map would soon hold the whole table in the process."""
        size, rows = 2 * self._inputs["words"][1], []
        with self._words.open("rb", buffering=0) as table:
            for token in tokens:
                table.seek(token * size)
                rows.append(table.read(size))
        return np.frombuffer(b"".join(rows), np.float16).reshape(len(tokens), -1).astype(np.float32)


def _tokenizer(folder: Path) -> Callable[[str], list[int]]:
    if (folder / SENTENCEPIECE).is_file():
        # With a multilingual vocabulary, this takes a sixth of the memory that `tokenizers` does.
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_file=str(folder / SENTENCEPIECE))
        # XLM-RoBERTa's numbering: 0 opens a text, 2 ends it, 3 is unknown, and the rest are one higher.
        return lambda text: [0, *(n + 1 if n else 3 for n in pieces.encode(text)[: _MOST_TOKENS - 2]), 2]
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    truncation = Truncation(_MOST_TOKENS)
    return lambda text: list(tokenizer.encode(text, padding=None, truncation=truncation).ids)
