"""A query's rows as a file, in the format that its name asks for."""

from pathlib import Path

from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, listing
from sqlscore.output import replacing
from sqlscore.sources.files.locating import FORMATS, is_gzip, suffix_of
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node

_OPTIONS = {"parquet": "FORMAT parquet", "csv": "FORMAT csv, HEADER", "json": "FORMAT json"}


def copy_options(path: Path) -> str:
    suffix = suffix_of(path)
    format = FORMATS.get(suffix, "")
    if format not in _OPTIONS or (format == "parquet" and is_gzip(path)):
        endings = [ending for ending, each in FORMATS.items() if each in _OPTIONS]
        raise SqlscoreError(f"Cannot tell which format to write to {path}. Its name must end in {listing(endings)}.")
    extras = {
        ", DELIMITER '\t'": suffix == ".tsv",
        ", ARRAY true": suffix == ".json",
        ", COMPRESSION gzip": is_gzip(path),
    }
    return _OPTIONS[format] + "".join(extra for extra, applies in extras.items() if applies)


def write_rows(duck: Duck, query: Node, path: Path) -> int:
    """Stream the rows, in order, and return their number."""
    with replacing(path) as partial:
        target = duck.sql(nodes.text(str(partial)))
        try:
            ((rows,),) = duck.rows(f"COPY ({duck.sql(query)}) TO ({target}) ({copy_options(path)}, USE_TMP_FILE false)")
        except SqlscoreError as error:
            raise SqlscoreError(str(error).replace(str(partial), str(path))) from error
    return int(rows)
