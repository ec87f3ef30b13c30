"""A points table as a notebook shows it."""

import html

from sqlscore.card.scorecard import Scorecard


def to_html(card: Scorecard, fingerprint: str) -> str:
    rows = [("base points", "", card.base_points, "", "", "")]
    for feature in card.features:
        for position, bin in enumerate(feature.bins):
            rate = "" if bin.bad_rate is None else f"{bin.bad_rate:.1%}"
            name = "" if position else feature.name
            rows.append((name, bin.label, bin.points, f"{bin.rows:,.0f}", rate, f"{bin.woe:.3f}"))
    head = "".join(f"<th>{title}</th>" for title in ("feature", "bin", "points", "rows", "bad rate", "WOE"))
    body = "".join(f"<tr>{''.join(f'<td>{html.escape(str(cell))}</td>' for cell in row)}</tr>" for row in rows)
    caption = f"<caption>Scorecard {fingerprint}</caption>"
    # The classes keep a notebook from reading text between two dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{caption}<thead><tr>{head}</tr></thead>{body}</table>'
