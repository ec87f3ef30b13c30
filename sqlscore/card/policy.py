"""How a score becomes a decision."""

from sqlscore.card.features import Points
from sqlscore.records import Record


class Policy(Record, frozen=True, kw_only=True):
    cutoff: Points | None = None
    """The least score that is approved. Without one, the card gives scores and no decisions."""
