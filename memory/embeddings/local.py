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
_RUN_TOKENS, _MOST_PADDING = 100, 3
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
        tokens = [self._tokenize(prefix + text[: _MOST_TOKENS * 8]) for text in texts]
        vectors: dict[int, NDArray[np.float32]] = {}
        for places in self._groups(tokens):
            vectors.update(
                zip(places, self._embed_or_zeros([tokens[p] for p in places], prefix), strict=True)
            )
        return np.array([vectors[place] for place in range(len(texts))], np.float32)

    def own_prefixes(self) -> Prefixes:
        """The prompts that sentence-transformers would use for a query and for a document."""
        config = prompts_config(self._name, self._folder)
        prompts = config.get("prompts") or {}

        def first_of(*names: str) -> str:
            found = (prompts.get(name) for name in (*names, config.get("default_prompt_name")))
            return str(next(filter(None, found), ""))

        return Prefixes(first_of("query"), first_of("document", "passage", "corpus"))

    def _groups(self, tokens: list[list[int]]) -> list[list[int]]:
        """Each run reads all the weights, which is half of a short text's cost. So texts of like length share one."""
        takes_several = "attention_mask" in self._inputs and self._inputs["attention_mask"][0] != 1
        groups: list[list[int]] = []
        for place in sorted(range(len(tokens)), key=lambda place: len(tokens[place])):
            length, last = len(tokens[place]), groups[-1] if groups and takes_several else []
            if last and length <= len(tokens[last[0]]) + _MOST_PADDING and length * len(last) < _RUN_TOKENS:
                last.append(place)
            else:
                groups.append([place])
        return groups

    def _embed_or_zeros(self, group: list[list[int]], prefix: str) -> list[NDArray[np.float32]]:
        try:
            vectors = self._embed(group, prefix)
            if not np.isfinite(vectors).all():
                raise FloatingPointError
        except Exception as error:
            if len(group) > 1:
                return [self._embed_or_zeros([tokens], prefix)[0] for tokens in group]
            # This raises too, if the model is at fault.
            vectors = [np.zeros_like(self._embed([self._tokenize(prefix + HARMLESS)], prefix)[0])]
            logger.warning("A text cannot be embedded, so it goes by keyword: %s", type(error).__name__)
        return vectors

    def _embed(self, group: list[list[int]], prefix: str) -> list[NDArray[np.float32]]:
        yield_to_delivery()
        if "words" in self._inputs:
            outputs = self._session.run(None, {"words": self._word_vectors(group[0])})[:1]
        else:
            ids, mask = np.zeros((2, len(group), max(map(len, group))), np.int64)
            for row, tokens in enumerate(group):
                ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
            inputs = {
                "input_ids": ids,
                "attention_mask": mask,
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.indices(ids.shape, np.int64)[1],
            }
            outputs = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return [self._pooled(output, tokens, prefix) for output, tokens in zip(outputs, group, strict=True)]

    def _pooled(self, output: NDArray[np.float32], tokens: list[int], prefix: str) -> NDArray[np.float32]:
        if output.ndim == 1:  # The graph has pooled them itself.
            return np.asarray(output)
        output = output[: len(tokens)]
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
