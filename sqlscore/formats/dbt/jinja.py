"""The compiler's SQL as Jinja. Only the code that `hole` marks is run; everything else stays text."""

import re
from collections.abc import Callable, Sequence

from sqlglot import exp

from sqlscore.sql.core.nodes import Node
from sqlscore.sql.dialects.base import Dialect

_EDGE = "\0"
"""No name can hold it, and the compiler spells it with CHR in a string."""


def hole(code: str) -> Node:
    """Return a node that stands for the value of a Jinja expression."""
    return exp.Var(this=f"{_EDGE}{{{{ {code} }}}}{_EDGE}")


def escaped(text: str) -> str:
    """Return a template that renders as this text. Jinja would turn a bare carriage return into a line feed."""
    return re.sub("[{\r]", lambda match: "{{ '{' }}" if match[0] == "{" else r"{{ '\r' }}", text)


def string(text: str) -> str:
    """Return a Jinja string. It shows no apostrophe or brace, which dbt's own scanner could take for syntax."""
    return "'" + re.sub(r"""[\x00-\x1f\x7f-\x9f'\\{}%#]""", lambda match: f"\\x{ord(match[0]):02x}", text) + "'"


def strings(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(string, texts))}]"


def template(query: Node, dialect: Dialect, pretty: bool = True) -> str:
    pieces = dialect.render(query, pretty).split(_EDGE)
    return "".join(piece if position % 2 else escaped(piece) for position, piece in enumerate(pieces))


def by_adapter(dialects: Sequence[Dialect], body: Callable[[Dialect], str], name: str) -> str:
    """Choose a body by the adapter. Any other adapter still parses the project, and fails on compiling this node."""
    branches = [
        f"{{%- {'elif' if index else 'if'} target.type == '{dialect.name}' %}}\n{body(dialect)}\n"
        for index, dialect in enumerate(dialects)
    ]
    fault = f"The scorecard {name} is written for {', '.join(each.name for each in dialects)}, not for the adapter "
    raising = f"{{{{ exceptions.raise_compiler_error({string(fault)} ~ target.type) }}}}"
    return "\n".join([*branches, f"{{%- elif execute %}}\n{raising}\n{{%- endif %}}"])
