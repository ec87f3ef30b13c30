"""Counting the rows that met a value that the card never saw, in the same pass that scores them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlscore.engines.base import Engine
from sqlscore.engines.duck import Duck
from sqlscore.errors import listing, plural
from sqlscore.sql.core import nodes
from sqlscore.sql.core.nodes import Node, any_of, call, case, count, op, total
from sqlscore.sql.scoring.scores import Scores


@dataclass(frozen=True)
class ScoreSummary:
    rows: int
    unseen_rows: int = 0
    """The rows with a value that training gives no evidence for. A card with a cutoff refers them."""
    unseen_by_feature: dict[str, int] = field(default_factory=dict)

    @property
    def notice(self) -> str | None:
        if not self.unseen_rows:
            return None
        worst = sorted(self.unseen_by_feature.items(), key=lambda item: -item[1])
        return (
            f"{self.unseen_rows:,} of {plural(self.rows, 'row')} had a value that training gives no evidence for "
            f"(unseen, rarely missing or far out of range): {listing(f'{name} ({rows:,})' for name, rows in worst)}."
        )


class Tally:
    """A filter that keeps every row, and advances a sequence for each flag that is raised.

    COPY returns no aggregates, so only a side effect can count while the rows stream to a file. On a CSV file of a
    million rows, a second scan added over 30% to the processor time, and a temporary table over 45%.
    """

    def __init__(self, duck: Duck, flags: Mapping[str, Node]) -> None:
        self._duck, self._features = duck, list(flags)
        self._counters = [f"tally_{id(self)}_{index}" for index in range(len(flags) + 1)]
        duck.rows(";".join(f"CREATE TEMP SEQUENCE {counter}" for counter in self._counters))
        raised = [
            case([(flag, call("NEXTVAL", c))], 0) for flag, c in zip(flags.values(), self._counters, strict=False)
        ]
        stepped = op(total([*raised, call("NEXTVAL", self._counters[-1])]), ">", 0)
        self.filter = case([(any_of(flags.values()), stepped)], True)

    def summary(self, rows: int) -> ScoreSummary:
        ((*by_feature, unseen),) = self._duck.rows("SELECT " + ", ".join(f"nextval('{c}') - 1" for c in self._counters))
        counts = {name: n for name, n in zip(self._features, by_feature, strict=True) if n}
        return ScoreSummary(rows, unseen, counts)


def count_unseen(scores: Scores, engine: Engine) -> ScoreSummary:
    """Where the scores stay in the engine, the count takes a scan of its own."""
    flags = [any_of(scores.lacks_evidence.values()), *scores.lacks_evidence.values()]
    counts = [count(), *(nodes.count(case([(flag, 1)])) for flag in flags)]
    ((total, unseen, *by_feature),) = engine.rows(scores.ctes.select(counts, index=0))
    return ScoreSummary(
        total, unseen, {name: n for name, n in zip(scores.lacks_evidence, by_feature, strict=True) if n}
    )
