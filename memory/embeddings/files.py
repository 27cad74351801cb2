"""Finds a local model's files, and downloads or converts what is missing."""

import os
import subprocess
import sys
import tempfile
from hashlib import blake2b
from pathlib import Path

from filelock import FileLock

POOLING = "1_Pooling/config.json"
SENTENCEPIECE = "sentencepiece.bpe.model"
# The word vectors of a converted model, beside its graph.
WORDS = "words.float16"
_UNCONVERTED = "model.safetensors"
# The smallest first.
_WEIGHTS = (
    *("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model_quint8_avx2.onnx"),
    *("onnx/model.onnx", "model.onnx", _UNCONVERTED),
)

for _variable in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
    os.environ.setdefault(_variable, "1")


def model_files(name: str) -> tuple[Path, Path]:
    """The model's folder, and its ONNX graph."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if name.startswith(("/", ".", "~")):
            raise FileNotFoundError(f"There is no folder {folder}.")
        folder = _download(name)
    weights = _weights_in(folder)
    if weights is None or not (folder / "tokenizer.json").is_file():
        raise FileNotFoundError(f"{name} needs tokenizer.json, and one of {', '.join(_WEIGHTS)}.")
    return folder, _converted(weights) if weights.name == _UNCONVERTED else weights


def derived_folder(kind: str) -> Path:
    """For what is worked out from a model. It is beside the downloads, and is safe to delete."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("humanlike", kind)


def _weights_in(folder: Path) -> Path | None:
    return next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)


def _download(name: str) -> Path:
    """The model's folder in the Hub's cache. Once it is there, the network is not asked again."""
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
    if isinstance(tokenizer, str) and _weights_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    folder = Path(hf_hub_download(name, "tokenizer.json")).parent
    for file in (POOLING, SENTENCEPIECE, "config.json"):
        fetch(file)
    # Last, since a folder that has weights counts as complete.
    any(fetch(file) for file in _WEIGHTS)
    return folder


def _converted(weights: Path) -> Path:
    version = f"{weights.resolve()} {weights.stat().st_mtime_ns}"
    target = derived_folder("converted") / blake2b(version.encode(), digest_size=8).hexdigest()
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as temporary:
        if not target.is_dir():
            (made := Path(temporary) / "model").mkdir()
            command = [sys.executable, "-P", "-m", "memory.embeddings.conversion", weights.parent, made]
            done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
            if done.returncode:
                cause = done.stderr.strip().rpartition("\n")[2] or f"Exit status {done.returncode}."
                raise OSError(f"The model could not be converted. {cause}")
            made.rename(target)
    return target / "layers.onnx"
