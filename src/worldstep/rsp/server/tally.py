"""The counts that a server's worker processes share."""

import mmap
import threading
from contextlib import AbstractContextManager


class Tally:
    """Lives in memory that stays shared after a fork. Each worker writes only its own count of open sessions."""

    def __init__(self, workers: int = 1, lock: AbstractContextManager[object] | None = None) -> None:
        numbers = memoryview(mmap.mmap(-1, 8 * (workers + 1))).cast("q")
        self._episodes = numbers[:1]
        self.open_sessions = numbers[1:]
        self._lock = lock or threading.Lock()

    def next_episode(self) -> int:
        with self._lock:
            episode = self._episodes[0]
            self._episodes[0] = episode + 1
        return episode
