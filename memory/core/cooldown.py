import time


class Cooldown:
    """A pause after a failure, so that every caller does not wait for the same time-out."""

    def __init__(self) -> None:
        self._ends_at = 0.0

    @property
    def is_active(self) -> bool:
        return time.monotonic() < self._ends_at

    def start(self, seconds: float) -> None:
        self._ends_at = time.monotonic() + seconds
