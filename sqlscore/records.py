"""The records that cards and settings files are made of, and reading them with errors that say where."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec

from sqlscore import limits
from sqlscore.arguments import check_types, named_arguments
from sqlscore.errors import SqlscoreError, suggestion
from sqlscore.output import StrPath

T = TypeVar("T")


class _RecordType(msgspec.StructMeta):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        """Name a wrong argument. The values of a record that can be built are checked where it is used."""
        try:
            return super().__call__(*args, **kwargs)
        except (TypeError, AttributeError):
            check_types(cls, named_arguments(cls, args, kwargs))
            raise


class Record(
    msgspec.Struct,
    metaclass=_RecordType,
    frozen=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    repr_omit_defaults=True,
):
    """Immutable, and strict: a field that this version does not know might have changed a score."""

    DESCRIPTIVE: ClassVar[Collection[str]] = ()
    """In a scorecard or a policy, the fields that change no result. Every other one is part of the fingerprint."""


def read_document(path: StrPath, what: str, parse: Callable[[str], Any]) -> Any:
    if not isinstance(path, str | os.PathLike):
        raise SqlscoreError(f"`{what}` takes a {what} or its path, not a {type(path).__name__}.")
    path = Path(path).expanduser()
    try:
        if path.stat().st_size > limits.DOCUMENT_BYTES:
            raise SqlscoreError(f"{path} is larger than the {limits.DOCUMENT_BYTES >> 20} MB that a {what} may have.")
        return parse(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        neighbours = (other.name for other in path.parent.glob("*"))
        raise SqlscoreError(f"The {what} {path} does not exist.{suggestion(path.name, neighbours)}") from None
    except OSError as error:
        raise SqlscoreError(f"Cannot read the {what} {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise SqlscoreError(f"{path} is not a {what}: it is not UTF-8 text.") from None
    except RecursionError:
        raise SqlscoreError(f"{path} is nested too deeply to be a {what}.") from None
    except ValueError as error:
        raise SqlscoreError(f"{path} is damaged or is not a {what}: {error}.") from error


def converted(fields: Any, record: type[T], complaint: str) -> T:
    try:
        return msgspec.convert(fields, record)
    except (msgspec.ValidationError, OverflowError) as error:
        unknown = re.search("unknown field `(.*?)`", str(error))
        hint = suggestion(unknown[1], _field_names(record)) if unknown else ""
        raise SqlscoreError(f"{complaint}: {str(error).replace('`$.', '`')}.{hint}") from error


def _field_names(record: type) -> Iterator[str]:
    _, components = msgspec.json.schema_components([record])
    for component in components.values():
        yield from component.get("properties", ())
