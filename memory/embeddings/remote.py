"""An OpenAI-compatible embeddings endpoint. The operator names it, so no address policy applies."""

from collections.abc import Sequence

import httpx2
import numpy as np
from numpy.typing import NDArray

_MOST_CHARACTERS = 2000
# A turn waits for its query's vector. A backlog can wait longer.
_QUERY_SECONDS, _BATCH_SECONDS = 3, 120


class RemoteModel:
    def __init__(self, url: str, model: str, key: str) -> None:
        self._url, self._model = f"{url.rstrip('/').removesuffix('/embeddings')}/embeddings", model
        self._http = httpx2.Client(headers={"Authorization": f"Bearer {key}"} if key else {})

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        body = {"model": self._model, "input": [text[:_MOST_CHARACTERS] for text in texts]}
        response = self._http.post(
            self._url, json=body, timeout=_QUERY_SECONDS if len(texts) == 1 else _BATCH_SECONDS
        )
        if response.status_code in (400, 413, 422) and any(len(text) > 200 for text in texts):
            # Probably past the model's length. One such text must not hold up all the rest.
            return self([text[: max(200, min(len(text), _MOST_CHARACTERS) // 2)] for text in texts])
        if response.is_error:
            raise OSError(f"The endpoint answered {response.status_code}.")
        rows = sorted(response.json()["data"], key=lambda row: row.get("index", 0))
        vectors = np.array([row["embedding"] for row in rows], np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError("The endpoint did not give one vector for each text.")
        return vectors
