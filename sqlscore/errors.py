"""The exceptions and warnings that users meet, and the wording that they share."""

import inspect
import re
import warnings
from collections.abc import Collection, Iterable

from sqlscore.flags import for_caller


class SqlscoreError(Exception):
    """The input or the call is wrong. The message names the cause and the way out."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))

    def __str__(self) -> str:
        return for_caller(super().__str__())


class SqlscoreWarning(UserWarning):
    """The result is complete, but something in the data deserves a look."""

    def __str__(self) -> str:
        return for_caller(super().__str__())


def warn(message: str) -> None:
    """Warn at the line that called sqlscore, however deep in it the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("sqlscore", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(SqlscoreWarning(message), stacklevel=level)


def missing_extra(extra: str, package: str) -> SqlscoreError:
    return SqlscoreError(f"This needs sqlscore's extra [{extra}]. Install it with: pip install '{package}'")


def redacted(text: str) -> str:
    """Hide the password of any URL, wherever a user has typed it."""
    text = re.sub(r"(\w:/+[^\s:/@]*:)\S*@", r"\1***@", text)
    return re.sub(r"(?i)\b(password|pwd|passphrase|token)=[^\s&;]+", r"\1=***", text)


def check_names(options: Iterable[str], known: Collection[str]) -> None:
    for name in options:
        if name not in known:
            raise SqlscoreError(f"There is no option {name!r}.{suggestion(name, known)}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean …?" when one of the known names is close, and "" otherwise."""
    from difflib import get_close_matches

    spellings = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name.lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]!r}?" if close else ""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
