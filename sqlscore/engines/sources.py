"""The one way in: whatever a user calls a source becomes rows on an engine."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlscore.engines.base import Source
from sqlscore.engines.duck import Duck
from sqlscore.engines.options import SourceOptions, check_options


@contextmanager
def open_source(source: Any, options: SourceOptions) -> Iterator[Source]:
    check_options(options)
    with closing(Duck(threads=options.get("threads"), memory_limit=options.get("memory_limit"))) as duck:
        opened = _local(source, duck, options)
        opened.filter(options.get("where"))
        yield opened


def _local(source: Any, duck: Duck, options: SourceOptions) -> Source:
    if isinstance(source, str | os.PathLike):
        from sqlscore.engines.files.reading import open_files

        return open_files(source, duck, options)
    from sqlscore.engines.frames import FrameSource

    return FrameSource(source, duck, options)
