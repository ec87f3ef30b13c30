"""What a card remembers of the dataset features that it uses, so that scoring cannot drift from training."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import structs
from sqlglot import exp

from sqlscore.card.definitions import Definition, Measure
from sqlscore.config.dataset import Dataset
from sqlscore.errors import SqlscoreError
from sqlscore.sql.core.parsing import parse_condition
from sqlscore.sql.core.relation import name_key
from sqlscore.sql.dataset.history import columns_read
from sqlscore.values import parse_window


def definitions_of(dataset: Dataset, names: Iterable[str]) -> dict[str, Definition]:
    """Return the definitions of those among the names that are features of the dataset."""
    features = {name_key(name): (name, each) for name, each in dataset.features.items()}
    definitions = {}
    for name in sorted(names):
        if name_key(name) in features:
            spelled, feature = features[name_key(name)]
            definitions[name] = Definition(*(_measure(dataset, part) for part in feature.parts or [spelled]))
    return definitions


def _measure(dataset: Dataset, name: str) -> Measure:
    title, history = next(each for each in dataset.history.items() if name in each[1].features)
    feature = history.features[name]
    read = set(map(name_key, columns_read(history, [feature])))

    def used(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {column: value for column, value in sorted(settings.items()) if name_key(column) in read}

    return Measure(
        of=feature.of,
        column=feature.column,
        where=feature.where,
        window=feature.window,
        history=title,
        on=dict(sorted(history.pairs.items())),
        date=history.date,
        row_date=dataset.rows.date,
        delay=history.delay,
        columns=used(history.columns),
        known_on=used({date: date for date in history.known_on.values()} | history.known_on),
        types=used(history.types),
    )


def refuse_other_definitions(recorded: Mapping[str, Definition], dataset: Dataset, description: str) -> None:
    current = definitions_of(dataset, recorded)
    for name, definition in recorded.items():
        if name not in current:
            raise SqlscoreError(f"The card needs the feature {name!r}, which {description} does not define.")
        if difference := _difference(definition, current[name]):
            raise SqlscoreError(
                f"{description} defines {name!r} differently from the dataset that the card was fitted on: "
                f"{difference}. Restore the definition, or fit the card again."
            )


def _difference(old: Definition, new: Definition) -> str | None:
    if len(old.measures) != len(new.measures):
        return "only one of the two is a ratio"
    for before, now in zip(old.measures, new.measures, strict=True):
        for field, value in structs.asdict(before).items():
            if _meaning(field, value) != _meaning(field, getattr(now, field)):
                return f"{field} is {getattr(now, field) or 'not set'!r}, and was {value or 'not set'!r}"
    return None


def _meaning(field: str, value: Any) -> Any:
    """Spacing, the case of names, and `1 year` for `12 months` make no difference."""
    if not value or field == "types":
        return None
    if isinstance(value, dict):
        return {name_key(name): _meaning(field, each) for name, each in value.items()}
    if field in ("window", "delay"):
        return parse_window(value) if parse_window(value)[0] else None
    if field in ("where", "columns"):
        tree = parse_condition(value, "duckdb").unnest()
        return tree.transform(lambda part: exp.column(name_key(part.name)) if isinstance(part, exp.Column) else part)
    return name_key(value)


def with_trained_types(dataset: Dataset, recorded: Mapping[str, Definition]) -> Dataset:
    """Read each input in the type that it had in training, whatever a small batch or no table at all suggests."""
    histories = dict(dataset.history)
    for measure in (each for definition in recorded.values() for each in definition.measures):
        title = next(each for each in histories if name_key(each) == name_key(measure.history))
        histories[title] = structs.replace(histories[title], types=histories[title].types | measure.types)
    return structs.replace(dataset, history=histories)
