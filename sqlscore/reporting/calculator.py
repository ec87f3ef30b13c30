"""A sheet whose live formulas score one applicant as the SQL does.

The formulas use only functions that every spreadsheet has. MATCH, LOOKUP and `=` on text are avoided, since they
ignore case beyond ASCII or read `*` and `?` as wildcards.
"""

import string
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import Any

from msgspec.structs import replace

from sqlscore.analysis.results import Row
from sqlscore.card.features import Bin, Feature, Line, LineFeature
from sqlscore.card.model import Card
from sqlscore.reporting.layout import FORMATS, Table, TableColumn
from sqlscore.reporting.sheets import HEADING, Sheet, text_width
from sqlscore.sources.parsing.cells import TRUTHS
from sqlscore.values import BLANKS, MISSING_MARKERS, NO_BREAK_SPACE, exact, exact_sum, match_key, printed

_RULE_COLUMNS = (
    *(TableColumn("number", "Rule", "exact"), TableColumn("feature", "Feature"), TableColumn("bin", "Bin")),
    *(
        TableColumn("points", "Points", "points"),
        TableColumn("value", "Equals"),
        TableColumn("upper", "Up to", "exact"),
    ),
    *(TableColumn("closed", "Includes that end", "exact"), TableColumn("seen", "Seen in training", "exact")),
    TableColumn("line", "By formula", "exact"),
)
_HEADERS = (
    "Feature",
    "Value",
    "Points",
    "Bin",
    "What to type",
    "Text",
    "Blanks as spaces",
    "Compared as",
    "Rule",
    "Seen",
)
_FIRST_INPUT = 10
_INPUT = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#B8A96A", "locked": False, "align": "left"}
_CELL = {"valign": "top", "bottom": 1, "bottom_color": "#DFE5EB"}
_UNREADABLE = "Check the values"


@dataclass(frozen=True)
class _Rules:
    """The rows of the Rules sheet, numbered from 1."""

    rows: list[Row]
    letters: dict[str, str]

    def span(self, key: str, rows: list[Row]) -> str:
        first, last = (row["number"] + Sheet.HEADER + 1 for row in (rows[0], rows[-1]))
        return f"Rules!${self.letters[key]}${first}:${self.letters[key]}${last}"

    def look_up(self, key: str, number: str) -> str:
        return f"INDEX({self.span(key, self.rows)},{number})"


def add_calculator(card: Card, sheet: Sheet, rule_sheet: Sheet) -> None:
    rows: list[Row] = [row | {"number": number} for number, row in enumerate(_rule_rows(card), 1)]
    table = Table("Rules", _RULE_COLUMNS, rows)
    rule_sheet.fill(table)
    rules = _Rules(rows, dict(zip((column.key for column in table.filled), string.ascii_uppercase, strict=False)))

    note = "Type the values into the yellow cells. An empty cell is a missing value. The grey columns show the working."
    sheet.write(1, 0, note, font_color=sheet.GREY)
    widest = max(text_width(feature.name) for feature in card.features)
    widths = (min(max(widest + 3, 24), 45), 30, 12, 36, 44, 18, 18, 18, 8, 8)
    for index, width in enumerate(widths):
        sheet.cells.set_column(index, index, width, None, {"level": int(index > 4)})
        sheet.write(
            _FIRST_INPUT - 3,
            index,
            _HEADERS[index],
            **HEADING,
            align="right" if index == 2 else "left",
            indent=int(index == 3),
        )
    sheet.write(_FIRST_INPUT - 2, 0, "Base points", **_CELL)
    sheet.write(_FIRST_INPUT - 2, 2, card.base_points, **_CELL, bold=True)
    own: dict[str, list[Row]] = {}
    for row in rows:
        own.setdefault(row["feature"], []).append(row)
    for number, feature in enumerate(card.features, _FIRST_INPUT):
        _add_input(sheet, number, feature, own[feature.name], rules)
        sheet.fit_row(number - 1, [(feature.name, widths[0]), (_hint(feature), widths[4])])
    sheet.cells.print_area(0, 0, _FIRST_INPUT + len(card.features), 4)
    _add_results(sheet, card)
    sheet.cells.set_selection(_FIRST_INPUT - 1, 1, _FIRST_INPUT - 1, 1)
    sheet.cells.freeze_panes(_FIRST_INPUT - 2, 0)


def _rule_rows(card: Card) -> Iterator[Row]:
    for feature in card.features:
        for kind in ("missing", "value", "range", "unseen"):
            for bin in feature.of_kind(kind):
                on_line = feature.fixed_points(bin) is None
                row: Row = {"feature": feature.name, "kind": kind, "bin": bin.label, "seen": int(bin.seen)}
                row |= {
                    "points": None if on_line else bin.points,
                    "line": int(on_line) if feature.points_rule else None,
                }
                for value in bin.values:
                    key = int(value) if isinstance(value, bool) else match_key(value, feature.exact)
                    yield row | {"bin": replace(bin, values=(value,)).label, "value": key}
                if not bin.values:
                    yield row | _upper_end(bin)


def _upper_end(bin: Bin) -> Row:
    """A spreadsheet keeps 15 digits. A longer cut is replaced by one that parts all such numbers alike."""
    if bin.upper is None:
        return {}
    short = Context(15, ROUND_FLOOR).create_decimal(exact(bin.upper))
    return {"upper": float(short), "closed": int(bin.upper_closed or short != exact(bin.upper))}


def _add_input(sheet: Sheet, number: int, feature: Feature, own: list[Row], rules: _Rules) -> None:
    typed, text, spaced, key, rule = (f"{letter}{number}" for letter in "BFGHI")
    missing = feature.of_kind("missing")[0]
    points = rules.look_up("points", rule)
    if isinstance(feature, LineFeature):
        points = f"IF({rules.look_up('line', rule)}=1,{_line_points(feature.line, key)},{points})"
    is_text = feature.type == "text"
    unreadable = "Not true or false" if feature.type == "boolean" else "Not a number"
    working = {"font_color": "#7A8591", "align": "left"}
    # With each formula goes its result for an empty cell, for viewers that do not calculate.
    formulas: dict[int, tuple[str, Any, dict[str, Any]]] = {
        2: (f'IF(ISNUMBER({rule}),{points},"")', missing.points, {"num_format": FORMATS["points"][1], "bold": True}),
        3: (
            f'IF(ISNUMBER({rule}),{rules.look_up("bin", rule)},"{unreadable}")',
            missing.label,
            {"indent": 1, "align": "left", "shrink": True},
        ),
        5: (_lowered(f'{typed}&""'), "", working),
        6: (_spaced(text), "", working),
        7: (_compared(feature, own, rules, typed, text, spaced), "", working),
        8: (
            _rule_number(feature, own, rules, f'{typed}&""' if feature.exact and is_text else key, key),
            own[0]["number"],
            working,
        ),
        9: (rules.look_up("seen", rule) + _plausibility(feature, own, rule, key), int(missing.seen), working),
    }
    sheet.write(number - 1, 0, feature.name, **_CELL, text_wrap=True)
    sheet.write(number - 1, 1, None, **_INPUT, valign="top", num_format="@" if is_text else "General")
    sheet.write(number - 1, 4, _hint(feature), **_CELL, text_wrap=True, font_color=sheet.GREY)
    for column, (formula, result, style) in formulas.items():
        sheet.cells.write_formula(number - 1, column, f"={formula}", sheet.style(**_CELL, **style), result)
    if is_text and (listed := [row for row in own if row["kind"] == "value"]):
        choices = {"validate": "list", "source": f"={rules.span('bin', listed)}", "show_error": False}
        sheet.cells.data_validation(number - 1, 1, number - 1, 1, choices)


def _plausibility(feature: Feature, own: list[Row], rule: str, value: str) -> str:
    """Return a factor that is 0 for an ordinary number beyond the plausible range."""
    if feature.plausible is None:
        return ""
    first_range = next(row["number"] for row in own if row["kind"] == "range")
    ends = zip((">=", "<="), feature.plausible, strict=True)
    inside = ",".join(f"{value}{sign}{_literal(end)}" for sign, end in ends if end is not None)
    return f"*IF({rule}<{first_range},1,IF(AND({inside}),1,0))"


def _hint(feature: Feature) -> str:
    kind = {"number": "A number", "boolean": "True or false", "text": "Text"}[feature.type]
    kind = f"The other model's {feature.line.input}" if isinstance(feature, LineFeature) else kind
    kind += f", plausibly {feature.plausible_label}" if feature.plausible else ""
    kind += f", or {' or '.join(feature.words)}" if feature.words else ""
    derived = f": the value of {feature.formula.sql}" if feature.formula else ""
    return f"{feature.label}. " * bool(feature.label) + kind + ", spelled exactly" * feature.exact + derived


def _lowered(text: str) -> str:
    """LOWER would also fold É, which the SQL leaves alone."""
    for old, new in zip(string.ascii_uppercase + NO_BREAK_SPACE, string.ascii_lowercase + " ", strict=True):
        text = f'SUBSTITUTE({text},"{old}","{new}")'
    return text


def _spaced(text: str) -> str:
    for blank in BLANKS.replace(" ", ""):
        text = f'SUBSTITUTE({text},CHAR({ord(blank)})," ")'
    return text


def _stripped(text: str, spaced: str) -> str:
    """TRIM would also shorten inner runs of spaces, so count the blank prefixes and the suffixes that are not."""
    lengths = f'ROW(INDIRECT("1:"&LEN({text})))'
    before = f'SUMPRODUCT(--(LEN(SUBSTITUTE(LEFT({spaced},{lengths})," ",""))=0))'
    last = f'SUMPRODUCT(--(LEN(SUBSTITUTE(MID({spaced},{lengths},32767)," ",""))>0))'
    return f'IF(LEN(SUBSTITUTE({spaced}," ",""))=0,"",MID(LEFT({text},{last}),{before}+1,32767))'


def _compared(feature: Feature, own: list[Row], rules: _Rules, typed: str, text: str, spaced: str) -> str:
    stripped = _stripped(text, spaced)
    if feature.type == "text":
        return stripped
    number = _number(typed, f"TRIM({spaced})", feature)
    if not feature.words:
        return number
    listed = rules.span("value", [row for row in own if row["kind"] == "value"])
    return f"IF(SUMPRODUCT(ISTEXT({listed})*EXACT({listed},{stripped}))>0,{stripped},{number})"


def _number(typed: str, word: str, feature: Feature) -> str:
    """Return a number, "" for missing, or #N/A. Text counts as a number only if it reads back unchanged."""

    def among(*words: str) -> str:
        return "OR(" + ",".join(f'EXACT({word},"{each}")' for each in words) + ")"

    if feature.type == "boolean":
        read = f"IF({among(*TRUTHS['true'])},1,IF({among(*TRUTHS['false'])},0,NA()))"
        return f'IF(ISLOGICAL({typed}),IF({typed},1,0),IF({among(*MISSING_MARKERS)},"",{read}))'
    read = f'IF(EXACT(VALUE({word})&"",{word}),VALUE({word}),NA())'
    infinite = f"IF({among('inf', '+inf', 'infinity')},9E+307,IF({among('-inf', '-infinity')},-9E+307,{read}))"
    written = f'IF({among(*MISSING_MARKERS)},"",{infinite})'
    return f"IF(ISLOGICAL({typed}),IF({typed},1,0),IF(ISNUMBER({typed}),{typed},{written}))"


def _rule_number(feature: Feature, own: list[Row], rules: _Rules, value: str, key: str) -> str:
    """The order of matching is missing, then a listed value, then a range, then unseen."""
    listed, ranges = ([row for row in own if row["kind"] == kind] for kind in ("value", "range"))
    found = str((ranges or own[-1:])[0]["number"])
    if len(ranges) > 1:
        upper, closed = (rules.span(name, ranges[:-1]) for name in ("upper", "closed"))
        found += f"+SUMPRODUCT(({value}>{upper})+({value}={upper})*(1-{closed}))"
    if listed:
        values = rules.span("value", listed)
        equal = f"EXACT({values},{value})" if feature.type == "text" else f"({values}={value})"
        equal = f"(ISTEXT({values})*EXACT({values},{value})+ISNUMBER({values})*{equal})" if feature.words else equal
        match = f"SUMPRODUCT({equal}*{rules.span('number', listed)})"
        found = f"IF({match}>0,{match},{found})"
    return f"IF(LEN({key})=0,{own[0]['number']},{found})"


def _line_points(line: Line, value: str) -> str:
    if line.input == "probability":
        held = f"MAX(MIN({value},1-1E-12),1E-12)"
        value = f"LN({held}/(1-{held}))"
    return f"MAX(MIN({value},{line.LIMIT}),-{line.LIMIT})*{_literal(line.slope)}"


def _literal(number: float) -> str:
    return printed(number).upper()


def _add_results(sheet: Sheet, card: Card) -> None:
    last = _FIRST_INPUT + len(card.features) - 1
    missing = [feature.of_kind("missing")[0] for feature in card.features]
    empty = card.scorecard.clamped(exact_sum([card.base_points, *(bin.points for bin in missing)]))
    score = f"SUM(C{_FIRST_INPUT - 1}:C{last})"
    if card.scorecard.is_points_table:
        score = f"ROUND({score},{card.scorecard.decimals})"  # the SQL adds exact decimals
    if card.scorecard.clamp:
        score = f"MIN(MAX({score},{_literal(card.scorecard.clamp[0])}),{_literal(card.scorecard.clamp[1])})"
    is_read = f"COUNT(I{_FIRST_INPUT}:I{last})={len(card.features)}"
    results: list[tuple[str, str, Any, str]] = [("Score", f'IF({is_read},{score},"{_UNREADABLE}")', empty, "General")]
    if scale := card.scale:
        chance = f"1/(1+EXP(MIN((B4-({_literal(scale.offset)}))/{_literal(scale.factor)},700)))"
        results.append(("Probability of bad", f'IF(ISNUMBER(B4),{chance},"")', scale.bad_probability(empty), "0.000%"))
    if card.cutoff is not None:
        decision = f'IF(B4>={_literal(card.cutoff)},"approve","decline")'
        decision = f'IF(ISNUMBER(B4),IF(MIN(J{_FIRST_INPUT}:J{last})=0,"refer",{decision}),"")'
        verdict = "approve" if empty >= card.cutoff else "decline"
        results.append(("Decision", decision, verdict if all(bin.seen for bin in missing) else "refer", "General"))
    for row, (name, formula, result, form) in enumerate(results, sheet.HEADER):
        sheet.write(row, 0, name, bold=True, font_size=13)
        style = sheet.style(bold=True, font_size=13, font_color="#0072B2", align="left", num_format=form)
        sheet.cells.write_formula(row, 1, f"={formula}", style, result)
