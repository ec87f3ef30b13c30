"""What `fit`, `screen` and `backtest` start from: one call's settings and its open source."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from sqlscore.analysis.as_of import find_as_of
from sqlscore.config.loading import make_settings
from sqlscore.config.settings import Settings
from sqlscore.errors import SqlscoreError
from sqlscore.output import StrPath
from sqlscore.sources.base import Source
from sqlscore.sources.opening import open_beside, open_source
from sqlscore.sources.options import SourceOptions

Config = StrPath | Settings | None


@contextmanager
def opened(source: Any, config: Config, options: Mapping[str, Any]) -> Iterator[tuple[Source, Source | None, Settings]]:
    """Yield the rows, the rejected applications if there are any, and the settings."""
    reading: Any = {name: value for name, value in options.items() if name in SourceOptions.__annotations__}
    given = {name: value for name, value in options.items() if name not in reading or name in ("where", "time_zone")}
    rejects = given.pop("rejects", None)
    is_named = isinstance(rejects, str | os.PathLike)
    settings = make_settings(config, given | {"rejects": os.fspath(rejects) if is_named else None})
    if rejects is None:
        rejects = settings.rejects
    elif not is_named:
        settings = replace(settings, rejects=None)  # a frame has no name to remember
    settings = _completed(settings, rejects is not None)
    with open_source(source, reading | {"where": settings.where, "time_zone": settings.time_zone}) as rows:
        rejected = None if rejects is None else open_beside(rows, rejects).filtered(settings.reject_where)
        if settings.outcome_window is not None and settings.date is not None and settings.as_of is None:
            settings = replace(settings, as_of=find_as_of(rows, settings.date))
        yield rows, rejected, settings


def _completed(settings: Settings, has_rejects: bool) -> Settings:
    if settings.target is None and settings.bad_when is None:
        raise SqlscoreError("Name the column that tells bad rows from good ones with --target, or give --bad-when.")
    if not has_rejects and (settings.reject_inference or settings.reject_where):
        raise SqlscoreError("Reject inference needs --rejects, the source of the rejected applications.")
    if has_rejects and settings.true_bad_rate is not None:
        raise SqlscoreError("Reject inference cannot go with true_bad_rate. Undo the oversampling with --weight.")
    if has_rejects:
        settings = replace(settings, reject_inference=settings.reject_inference or "fuzzy")
    return settings
