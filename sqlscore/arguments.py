"""Checking a call against the annotations of its function, so that a wrong argument gets an error that names it."""

import datetime
import inspect
import numbers
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cache, wraps
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, NamedTuple, ParamSpec, TypeVar, Union, Unpack, get_args, get_origin, get_type_hints

from sqlscore.errors import SqlscoreError, check_names

P = ParamSpec("P")
T = TypeVar("T")

_WORDS: dict[Any, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
    datetime.date: "a date",
    Mapping: "a dict",
    object: "a source",
}


class _Parameters(NamedTuple):
    signature: inspect.Signature
    types: dict[str, Any]
    options: dict[str, Any]
    """The types of the keywords that `**options: Unpack[...]` stands for."""


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Check the arguments of each call. The annotations are first read at the first call."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        check_types(function, named_arguments(function, args, kwargs))
        return function(*args, **kwargs)

    return call


def checked_names(function: Callable[P, T]) -> Callable[P, T]:
    """For an estimator, which scikit-learn expects to take any value until it is fitted."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        named_arguments(function, args, kwargs)
        return function(*args, **kwargs)

    return call


def published(item: Any) -> Any:
    """Return a function or class as users get it: checked, and with every keyword in its help."""
    if isinstance(item, type):
        item.__init__ = checked(vars(item)["__init__"])  # type: ignore[misc]
        return item
    function: Any = checked(item)
    function.__module__ = "sqlscore"  # where pickle looks for it
    signature, _, options = _parameters(item)
    if options:
        lines = "\n".join(f"{name}: {_described(hint)}" for name, hint in options.items())
        function.__doc__ = f"{inspect.getdoc(item)}\n\nOptions:\n{textwrap.indent(lines, '    ')}"
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in options]
        function.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *keywords])
    return function


def named_arguments(function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call's arguments by name, refusing one that is unknown, missing or given twice."""
    signature, _, options = _parameters(function)
    rest = [name for name, each in signature.parameters.items() if each.kind is each.VAR_KEYWORD]
    if options or not rest:
        check_names(kwargs, [name for name in [*signature.parameters, *options] if name not in rest])
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        advice = " Give the later ones by name" if "too many" in str(error) else ""
        name = function.__qualname__.removesuffix(".__init__")
        raise SqlscoreError(f"The call of {name} is wrong: {error}.{advice}".rstrip(".") + ".") from None
    return {name: value for name, value in given.items() if name not in rest} | dict(kwargs)


def check_types(function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
    _, types, options = _parameters(function)
    for name, value in arguments.items():
        hint = types.get(name) or options.get(name, Any)
        if not _fits(value, hint):
            shown = repr(value) if isinstance(value, str | float | int | list | tuple | None) else None
            shown = shown if shown and len(shown) < 80 else f"a {type(value).__name__}"
            raise SqlscoreError(f"`{name}` takes {_described(hint)}, not {shown}.")


@cache
def _parameters(function: Callable[..., Any]) -> _Parameters:
    signature = inspect.signature(function)
    # The result's annotation is left out, because it may name a library that is not yet imported.
    written = {name: each.annotation for name, each in signature.parameters.items() if each.annotation != each.empty}
    types = get_type_hints(SimpleNamespace(__annotations__=written), vars(inspect.getmodule(function)))
    unpacked = [name for name, hint in types.items() if get_origin(hint) is Unpack]
    options = get_type_hints(get_args(types.pop(unpacked[0]))[0]) if unpacked else {}
    return _Parameters(signature, types, {name: hint | None for name, hint in options.items()})


def _fits(value: Any, hint: Any) -> bool:
    """NumPy's values pass for Python's, and any collection for a list. A function checks its own choices and ranges."""
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if kind is Literal:
        return any(_fits(value, type(part)) for part in parts)
    if kind in (bool, int, float):
        value = value.tolist() if getattr(value, "shape", None) == () else value
        if kind is bool:
            return isinstance(value, int) and value in (0, 1)
        return isinstance(value, numbers.Integral if kind is int else numbers.Real | Decimal)
    if kind in (Sequence, Collection, list, tuple):
        if not isinstance(value, Collection) or getattr(value, "shape", None) == ():
            return isinstance(value, Iterable) and not hasattr(value, "shape")
        return all(_fits(item, parts[0]) for item in value)
    return kind is Any or not isinstance(kind, type) or isinstance(value, kind)


def _described(hint: Any) -> str:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(dict.fromkeys(_described(part) for part in parts if part is not NoneType))
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind in (Sequence, Collection, list, tuple):
        return {str: "a list of names", float: "a list of numbers"}.get(parts[0], "a list")
    return "anything" if kind is Any else _WORDS.get(kind) or f"a {kind.__name__}"
