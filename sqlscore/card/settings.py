"""Everything that decides a fit, defined once for Python, the command line and build.toml."""

import datetime
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from sqlscore import limits
from sqlscore.card.documents import converted, read_document
from sqlscore.card.record import Record
from sqlscore.card.scale import PRESETS, Scale
from sqlscore.card.values import Value
from sqlscore.errors import SqlscoreError, listing
from sqlscore.output import StrPath

Share = Annotated[float, Meta(ge=0, le=1)]
ReasonBasis = Literal["best", "average"]


class Reason(Record, frozen=True):
    """What a decline letter says. Features and bins that share a code count as one reason."""

    code: Annotated[str, Meta(min_length=1)]
    text: str | None = None


class FeatureSettings(Record, frozen=True):
    type: Literal["numeric", "categorical"] | None = None
    special: tuple[float, ...] | None = None
    exact: bool = False
    reason: Reason | None = None
    bin_reasons: dict[str, Reason] = {}


class Settings(Record, frozen=True, omit_defaults=False):
    """The defaults are saved too, so that a card still tells how it was fitted after a default has changed."""

    target: str | None = None
    bad: tuple[Value, ...] = ()
    good: tuple[Value, ...] = ()
    where: str | None = None
    weight: str | None = None
    frequency_weights: bool = False
    date: str | None = None
    key: str | None = None
    outcome_window: str | int | None = None
    as_of: datetime.date | None = None
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    monotone: bool = False
    max_bins: Annotated[int, Meta(ge=2, le=limits.BINS // 5)] = 10
    min_bin_share: Annotated[float, Meta(ge=0, le=0.5)] = 0.02
    min_iv: Annotated[float, Meta(ge=0, le=100)] = 0.02
    max_correlation: Share = 0.9
    regression_rows: Annotated[int, Meta(ge=1000, le=10**12)] = 2_000_000
    scale: str | Scale = "bank"
    reason_basis: ReasonBasis = "best"
    feature: dict[str, FeatureSettings] = {}

    def __post_init__(self) -> None:
        if isinstance(self.scale, str) and self.scale not in PRESETS:
            raise ValueError(f"scale must be one of {listing(PRESETS)}, not {self.scale!r}")

    @property
    def resolved_scale(self) -> Scale:
        return PRESETS[self.scale] if isinstance(self.scale, str) else self.scale


_LISTS = ("bad", "good", "features", "exclude", "numeric", "categorical")


def make_settings(config: StrPath | Settings | None, options: Mapping[str, Any]) -> Settings:
    """Combine a settings file or object with options, which win.

    `numeric` and `categorical` list columns, as a short way to set the type of each.
    """
    if isinstance(config, Settings):
        fields = msgspec.structs.asdict(config)
    else:
        fields = {} if config is None else read_document(config, "settings file", tomllib.loads)
    fields |= {name: value for name, value in options.items() if value is not None}
    for name in _LISTS:
        if isinstance(fields.get(name), Value):
            fields[name] = [fields[name]]
    if "features" in options and options["features"] is not None and not len(fields["features"]):
        raise SqlscoreError("The list of features is empty. Name some, or leave it out to consider every column.")
    types = {type: fields.pop(type, ()) for type in ("numeric", "categorical")}
    settings = converted(msgspec.to_builtins(fields, enc_hook=_from_array), Settings, "The settings are wrong")
    typed = {
        name: msgspec.structs.replace(settings.feature.get(name, FeatureSettings()), type=type)
        for type, names in types.items()
        for name in names
    }
    return msgspec.structs.replace(settings, feature=settings.feature | typed)


def _from_array(value: Any) -> Any:
    """Accept NumPy and pandas values, such as `frame.columns[2:]`."""
    if not hasattr(value, "tolist"):
        raise SqlscoreError(f"The settings are wrong: a {type(value).__name__} cannot be a setting.")
    return value.tolist()
