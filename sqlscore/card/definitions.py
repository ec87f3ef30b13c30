"""How the inputs that came from a dataset's histories were computed."""

from sqlscore.config.dataset import Statistic
from sqlscore.records import Record
from sqlscore.values import InputType, Window


class Measure(Record, frozen=True, kw_only=True):
    """A statistic of a history, with all of the dataset file that bears on it. Where the tables lie does not."""

    of: Statistic
    column: str | None = None
    where: str | None = None
    window: Window | None = None
    history: str
    on: dict[str, str]
    date: str
    row_date: str
    delay: Window | None = None
    columns: dict[str, str] = {}
    known_on: dict[str, str] = {}
    types: dict[str, InputType] = {}


class Definition(Record, frozen=True):
    value: Measure
    divided_by: Measure | None = None

    @property
    def measures(self) -> list[Measure]:
        return [self.value, self.divided_by] if self.divided_by else [self.value]
