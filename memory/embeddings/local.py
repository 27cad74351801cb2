"""A sentence-embedding model on onnxruntime, from a folder or the Hugging Face Hub."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memory.core.priority import yield_to_delivery

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_MOST_TOKENS = 256


class LocalModel:
    def __init__(self, name: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer, weights, pooling = _files(name)
        self._tokenizer, self._truncation = (
            Tokenizer.from_file(str(tokenizer)).compile(),
            Truncation(_MOST_TOKENS),
        )
        self._first_token = bool(pooling and json.loads(pooling.read_text()).get("pooling_mode_cls_token"))
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core for each call, so that embedding a backlog leaves the others to requests.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # One at a time: padding costs more than batching saves, and would change a quantised model's answer.
        return np.array([self._embed(text) for text in texts], np.float32)

    def _embed(self, text: str) -> NDArray[np.float32]:
        yield_to_delivery()
        encoding = self._tokenizer.encode(text[: _MOST_TOKENS * 8], padding=None, truncation=self._truncation)
        ids = np.array([encoding.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        return np.asarray(
            output if output.ndim == 1 else output[0] if self._first_token else output.mean(axis=0)
        )


def _files(name: str) -> tuple[Path, Path, Path | None]:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name.startswith(("/", ".", "~")):
            raise FileNotFoundError(f"There is no folder {folder}.")
        folder = _download(name)
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise FileNotFoundError(f"{name} needs tokenizer.json, and one of {', '.join(_WEIGHTS)}.")
    return folder / "tokenizer.json", weights, folder / _POOLING if (folder / _POOLING).is_file() else None


def _download(name: str) -> Path:
    """The model's folder in the Hub's cache. Once it is there, the network is not asked again."""
    for variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(variable, "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    def fetch(file: str) -> bool:
        try:
            return bool(hf_hub_download(name, file))
        except (EntryNotFoundError, HfHubHTTPError) as error:
            # A mirror's plain 404 comes wrapped in another error.
            response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if response is not None and response.status_code in (403, 404):
                return False
            raise

    tokenizer = try_to_load_from_cache(name, "tokenizer.json")
    if isinstance(tokenizer, str) and any((Path(tokenizer).parent / file).is_file() for file in _WEIGHTS):
        return Path(tokenizer).parent
    folder = Path(hf_hub_download(name, "tokenizer.json")).parent
    fetch(_POOLING)
    any(fetch(file) for file in _WEIGHTS)
    return folder
