"""What each edit does to a column's settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import msgspec

from sqlscore.card.features import Bin, Feature
from sqlscore.config.errors import located
from sqlscore.config.settings import FeatureSettings, ForUnseen, NamedBin, SpecialBin, special_bins
from sqlscore.config.shorthands import plain
from sqlscore.errors import SqlscoreError, listing, suggestion
from sqlscore.fitting.binning.overrides import find_bin
from sqlscore.records import converted
from sqlscore.values import Value, match_key, plain_number, printed, typed_value


@dataclass(frozen=True)
class Column:
    """A column's bins, and the settings that state them."""

    feature: Feature
    own: FeatureSettings

    @property
    def plain_settings(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(msgspec.json.encode(self.own)))

    def changed(self, **changes: Any) -> FeatureSettings:
        fields = msgspec.to_builtins(self.own) | plain(changes)
        return located(fields, FeatureSettings, f"That edit of {self.feature.name!r} is impossible")

    def bin(self, name: Value) -> Bin:
        bins = self.feature.bins
        return next((bin for bin in bins if bin.rule == name), None) or bins[find_bin(self.feature, name)]

    def with_cuts(self, cuts: Sequence[float]) -> FeatureSettings:
        if self.own.cuts is None:
            raise SqlscoreError(f"{self.feature.name!r} has categories, not ranges. Group them instead.")
        if not all(map(math.isfinite, cuts)):
            raise SqlscoreError(f"The cuts of {self.feature.name!r} must be finite numbers.")
        return self.changed(cuts=[plain_number(float(cut)) for cut in cuts])

    def split(self, at: float) -> FeatureSettings:
        if at in self.feature.cuts:
            raise SqlscoreError(f"{self.feature.name!r} already has a cut at {printed(at)}.")
        return self.with_cuts(sorted([*self.feature.cuts, at]))

    def moved(self, cut: float, to: float) -> FeatureSettings:
        if cut not in self.feature.cuts:
            raise SqlscoreError(f"{self.feature.name!r} has no cut at {printed(cut)}.")
        return self.with_cuts([each for each in self.split(to).cuts or () if each != cut])

    def merged(self, bins: Sequence[Bin]) -> FeatureSettings:
        indexes, kinds = sorted({self.feature.bins.index(bin) for bin in bins}), {bin.kind for bin in bins}
        if len(indexes) < 2:
            raise SqlscoreError(f"A merge needs two different bins of {self.feature.name!r}.")
        if kinds == {"value"}:
            return self.grouped([value for bin in bins[1:] for value in bin.values], bins[0])
        if kinds != {"range"}:
            raise SqlscoreError(
                "Missing, unseen and special values keep bins of their own. Place them with a bin instead."
            )
        if indexes[-1] - indexes[0] >= len(indexes):
            raise SqlscoreError(f"Only neighbouring ranges can be merged, not {listing(bin.rule for bin in bins)}.")
        return self.with_cuts([cut for at, cut in enumerate(self.feature.cuts) if at not in indexes[:-1]])

    def grouped(self, values: Sequence[Value], into: Bin | None) -> FeatureSettings:
        """Move categories or special values into a bin, or into a new one."""
        if into and into.kind != "value":
            raise SqlscoreError(f"{into.rule} is no group of values, so none can be moved into it.")
        moved, bins = [*dict.fromkeys(map(self._known, values))], self.feature.of_kind("value")
        if not moved:
            raise SqlscoreError(f"Name the values of {self.feature.name!r} to group.")
        into = into or next((bin for bin in bins if set(bin.values) <= set(moved)), None)
        groups = [
            ([*dict.fromkeys([*bin.values, *moved])] if bin is into else [v for v in bin.values if v not in moved], bin)
            for bin in bins
        ]
        new = [] if into else [moved]
        if self.own.groups is not None:
            return self.changed(groups=[*(group for group, _ in groups if group), *new])
        return self.with_special([*(SpecialBin((*group,), bin.special_label) for group, bin in groups if group), *new])

    def with_groups(self, groups: Sequence[Sequence[Value]]) -> FeatureSettings:
        if self.own.groups is None:
            raise SqlscoreError(f"{self.feature.name!r} has ranges, not categories. Set its cuts instead.")
        return self.changed(groups=groups)

    def with_special(self, special: Sequence[Any]) -> FeatureSettings:
        name = self.feature.name
        if self.own.groups is not None:
            raise SqlscoreError(f"{name!r} has categories, and only numbers have special values.")
        own = self.changed(special=special)
        values = {match_key(value) for bin in special_bins(own.special) for value in bin.values}
        if set(map(match_key, own.words)) - set(map(match_key, self.feature.words)):
            raise SqlscoreError(
                f"{name!r} has only these words among its numbers: {listing(self.feature.words) or 'none'}."
            )
        if own.cuts is None and values != set(map(match_key, self.feature.values)):
            raise SqlscoreError(f"{name!r} has only the values {listing(self.feature.values)}, and no ranges.")
        return own

    def host(self, where: Value | Mapping[str, Value]) -> Bin:
        """As in settings, `{"bin": "own"}` tells a category from the choice of the same name."""
        named = converted(where, NamedBin, "That names no bin").bin if isinstance(where, Mapping) else where
        return self.bin(named)

    def placed(self, guest: Bin, where: Value | Mapping[str, Value]) -> FeatureSettings:
        choice = where if where in get_args(ForUnseen) else NamedBin(reference(self.feature, self.host(where)))
        if isinstance(choice, NamedBin) and self.host(where) is guest:
            choice = "own"
        if guest.kind in ("missing", "unseen"):
            return self.changed(**{guest.kind: choice})
        if guest.kind == "range" or self.own.cuts is None:
            raise SqlscoreError(f"{guest.rule} is not a missing, unseen or special value of {self.feature.name!r}.")
        choice = NamedBin("(missing)") if choice == "missing" else choice
        return self.changed(place=self._keyed(self.own.place, guest, None if choice == "own" else choice))

    def overridden(self, bin: Bin, override: Mapping[str, Any] | None) -> FeatureSettings:
        return self.changed(overrides=self._keyed(self.own.overrides, bin, override))

    def _keyed(self, table: Mapping[str, Any], bin: Bin, value: Any) -> dict[str, Any]:
        named = {name: self.feature.bins[find_bin(self.feature, name)] for name in table}
        rest = {n: table[n] for n, b in named.items() if b is not bin and not (b.means_missing and bin.means_missing)}
        return rest if value is None else rest | {reference(self.feature, bin): value}

    def _known(self, value: Value) -> Value:
        feature, typed = self.feature, typed_value(value, self.feature.type)
        key = match_key(value if typed is None else typed, feature.exact)
        for each in feature.values:
            if match_key(each, feature.exact) == key:
                return each
        kind = "category" if self.own.groups is not None else "special value"
        hint = suggestion(str(value), map(printed, feature.values))
        raise SqlscoreError(f"{feature.name!r} has no {kind} {value!r}.{hint}")


def reference(feature: Feature, bin: Bin) -> str:
    """Return the name by which settings find this bin."""
    for name in [*map(printed, bin.values), "unseen" if bin.kind == "unseen" else bin.rule]:
        if feature.bins[find_bin(feature, name)] is bin:
            return name
    raise SqlscoreError(
        f"Settings cannot tell the bin {bin.rule} of {feature.name!r} from its missing or unseen values."
    )


def without_references(own: FeatureSettings) -> FeatureSettings:
    missing, unseen = (None if isinstance(each, NamedBin) else each for each in (own.missing, own.unseen))
    return msgspec.structs.replace(own, missing=missing, unseen=unseen, place={}, overrides={}, bin_reasons={})


def following(own: FeatureSettings, old: Feature, new: Feature) -> FeatureSettings:
    """Carry the settings that name bins over to new bins. Overridden points were meant for their bin alone."""

    def before(name: Value) -> Bin:
        return old.bins[find_bin(old, name)]

    def heir(name: Value) -> str:
        bin = before(name)
        if bin.kind == "range":
            start = -math.inf if bin.lower is None else bin.lower
            return next(each.rule for each in new.of_kind("range") if each.upper is None or start < each.upper)
        return reference(new, new.bins[find_bin(new, bin.values[0] if bin.values else bin.kind)])

    def followed(choice: Any) -> Any:
        return NamedBin(heir(choice.bin)) if isinstance(choice, NamedBin) else choice

    for bin in map(before, own.overrides):
        if not any(each.kind == bin.kind and _extent(each) == _extent(bin) for each in new.bins):
            raise SqlscoreError(f"The bin {bin.label} of {old.name!r} has overridden points. Clear the override first.")
    still_special = {name: each for name, each in own.place.items() if before(name).values[0] in new.values}
    return msgspec.structs.replace(
        own,
        missing=followed(own.missing),
        unseen=followed(own.unseen),
        place={heir(name): followed(each) for name, each in still_special.items()},
        overrides={heir(name): each for name, each in own.overrides.items()},
        bin_reasons={heir(name): each for name, each in own.bin_reasons.items()},
    )


def _extent(bin: Bin) -> tuple[object, ...]:
    return bin.lower, bin.upper, set(bin.values)
