"""A sentence-embedding model on onnxruntime, from a folder or the Hugging Face Hub."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory.core.priority import yield_to_delivery
from memory.embeddings.embedder import HARMLESS, Prefixes
from memory.embeddings.files import POOLING, SENTENCEPIECE, WORDS, model_files, prompts_config, read_config
from memory.embeddings.pooling import Pooling

logger = logging.getLogger(__name__)
_MOST_TOKENS = 256
_INPUTS = {"words", "input_ids", "attention_mask", "token_type_ids", "position_ids"}


class LocalModel:
    def __init__(self, name: str) -> None:
        import onnxruntime

        folder, graph = model_files(name)
        self._tokenize, self._words = _tokenizer(folder), graph.with_name(WORDS)
        self._name, self._folder = name, folder
        self.pooling = Pooling.from_config(read_config(folder / POOLING))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core for each call, so that embedding a backlog leaves the others to requests.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
        self._inputs = {given.name: given.shape for given in self._session.get_inputs()}
        if unknown := self._inputs.keys() - _INPUTS:
            raise ValueError(f"The model needs the input '{min(unknown)}'. Export it for feature extraction.")

    def __call__(self, texts: Sequence[str], prefix: str = "") -> NDArray[np.float32]:
        # One at a time: padding costs more than batching saves, and would change a quantised model's answer.
        return np.array([self._embed_or_zeros(text, prefix) for text in texts], np.float32)

    def own_prefixes(self) -> Prefixes:
        """The prompts that sentence-transformers would use for a query and for a document."""
        config = prompts_config(self._name, self._folder)
        prompts = config.get("prompts") or {}

        def first_of(*names: str) -> str:
            found = (prompts.get(name) for name in (*names, config.get("default_prompt_name")))
            return str(next(filter(None, found), ""))

        return Prefixes(first_of("query"), first_of("document", "passage", "corpus"))

    def _embed_or_zeros(self, text: str, prefix: str) -> NDArray[np.float32]:
        try:
            vector = self._embed(text, prefix)
            if not np.isfinite(vector).all():
                raise FloatingPointError
        except Exception as error:
            # This raises too, if the model is at fault.
            vector = np.zeros_like(self._embed(HARMLESS, prefix))
            logger.warning("A text cannot be embedded, so it goes by keyword: %s", type(error).__name__)
        return vector

    def _embed(self, text: str, prefix: str) -> NDArray[np.float32]:
        yield_to_delivery()
        tokens = self._tokenize(prefix + text[: _MOST_TOKENS * 8])
        if "words" in self._inputs:
            output = self._session.run(None, {"words": self._word_vectors(tokens)})[0]
        else:
            ids = np.array([tokens], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.arange(len(tokens), dtype=np.int64)[None],
            }
            output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        if output.ndim == 1:  # The graph has pooled them itself.
            return np.asarray(output)
        if self.pooling.includes_prefix or not prefix:
            return self.pooling(output, 0)
        alone = self._tokenize(prefix)
        # Most tokenizers end every text with one special token, which is no part of the prefix.
        return self.pooling(output, len(alone) - 1 if alone[-1] == tokens[-1] else len(alone))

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
