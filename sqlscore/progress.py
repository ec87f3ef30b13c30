"""Long work announces its steps here. The command line shows them when it runs on a terminal."""

from collections.abc import Callable
from contextvars import ContextVar

Percent = Callable[[], float]
listener: ContextVar[Callable[[str, Percent | None], None] | None] = ContextVar("listener", default=None)


def step(description: str, percent: Percent | None = None) -> None:
    """Announce the next step. `percent` may be polled from another thread, and is negative while unknown."""
    if announce := listener.get():
        announce(description, percent)
