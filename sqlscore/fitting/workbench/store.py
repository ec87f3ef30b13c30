"""Every row's fine class in every column, read once and refined only where an edit needs more."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from sqlscore.card.development import Dropped
from sqlscore.config.settings import Settings
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, warn
from sqlscore.fitting.binning.fine_classing import fine_classes, stated_groups
from sqlscore.fitting.counts import Counts, Totals
from sqlscore.fitting.data.columns import Columns, sort_columns
from sqlscore.fitting.data.population import find_population
from sqlscore.fitting.data.reading import count_fine_classes, read_rejects, read_training_data, samples_of
from sqlscore.fitting.data.rows import read_rows
from sqlscore.fitting.fine_classes import Candidate, FineClasses
from sqlscore.fitting.selection.marginal import pilot_indexes, subset
from sqlscore.fitting.selection.strength import with_defaults
from sqlscore.fitting.training_data import TRAINING, Rows, TrainingData
from sqlscore.fitting.workbench.pinning import own_settings, with_own
from sqlscore.sources.base import Source
from sqlscore.sql.core.relation import name_key
from sqlscore.stats.distribution import Floats, Ints, round_sums
from sqlscore.values import Value, as_number, match_key

_WITNESSES = 2


class _First(NamedTuple):
    """A column as it was counted."""

    counts: Counts
    usual: FineClasses
    """The classes that a fit makes."""
    ungrouped: FineClasses
    """The same, without the rare categories that only stated groups name."""


class Store:
    def __init__(self, source: Source, rejected: Source | None, settings: Settings) -> None:
        self.source, self.rejected = source, rejected
        own = {name if each.formula else self.spelled(name, settings): each for name, each in settings.feature.items()}
        columns = self._sorted(settings, [self.spelled(name, settings) for name in settings.features])
        self._samples = samples_of(population := find_population(columns, settings))
        if (most := max(each.records for each in self._samples.values())) > settings.regression_rows:
            warn(f"The workbench holds every row, so regression_rows becomes {most:,}.")
            settings = structs.replace(settings, regression_rows=most)
        self.settings = with_defaults(structs.replace(settings, feature=own), population.totals)
        self._first: dict[str, _First] = {}
        self._last: dict[str, tuple[FineClasses, FineClasses]] = {}
        self._pilot: tuple[object, Ints | None] | None = None
        self._data = read_training_data(population, columns, rejected, self.settings, classing=self._classed)

    @property
    def order(self) -> list[str]:
        return [column.name for column in self.source.columns]

    @property
    def ruled_out(self) -> dict[str, Dropped]:
        return {each.name: each for each in self._data.ruled_out}

    def holds(self, name: str) -> bool:
        return name in self._data.columns

    def spelled(self, name: str, settings: Settings) -> str:
        derived = {name_key(each): each for each, own in settings.feature.items() if own.formula is not None}
        return derived.get(name_key(name)) or self.source.column(name).name

    def data(self, settings: Settings, names: Collection[str]) -> TrainingData:
        """Return what a fit of these columns would read under these settings, in finer classes."""
        columns = {name: self._provided(name, settings) for name in names}
        return self._narrowed(settings, {name: columns[name] for name in self._data.columns if name in names})

    def as_fit_reads(self, names: Collection[str]) -> TrainingData:
        """Return the very classes of a fit under the first settings, since they decide the rows that it selects on."""
        columns = {name: self._first[name].usual for name in self._data.columns if name in names}
        for name, classes in columns.items():
            columns[name] = replace(classes, candidate=self._candidate(name, self.settings))
        return self._narrowed(self.settings, columns)

    def _narrowed(self, settings: Settings, wanted: Mapping[str, FineClasses]) -> TrainingData:
        held, columns = self._data.columns, dict(wanted)
        lookups = {name: lookup for name, each in wanted.items() if (lookup := _lookup(held[name], each))}
        for name, lookup in lookups.items():
            size = wanted[name].ranges + len(wanted[name].values) + 1 + (wanted[name].cuts is None)
            goods, bads = (round_sums(np.bincount(lookup, each, size)) for each in (held[name].goods, held[name].bads))
            columns[name] = replace(wanted[name], goods=goods, bads=bads)

        def narrowed(rows: Rows) -> Rows:
            def classes(name: str) -> NDArray[Any]:
                fine, lookup = rows.classes[name], lookups.get(name)
                return rows.kept("joined", name, lookup, lambda: np.array(lookup, fine.dtype)[fine]) if lookup else fine

            return replace(rows, classes={name: classes(name) for name in columns if name in rows.classes})

        formulas = [name for name, own in settings.feature.items() if own.formula is not None]
        return replace(
            self._data,
            settings=settings,
            columns=columns,
            ruled_out=self._left_out(settings, columns),
            order=[*self.order, *formulas],
            rows={sample: narrowed(rows) for sample, rows in self._data.rows.items()},
            rejects=self._data.rejects and narrowed(self._data.rejects),
        )

    def pilot(self, data: TrainingData) -> Rows:
        """Return the rows on which marginal IVs are measured. They are picked once for each reading of the rows."""
        held = self._data.rows[TRAINING]
        if self._pilot is None or self._pilot[0] is not held.bad:
            self._pilot = held.bad, pilot_indexes(held)
        return subset(data.rows[TRAINING], self._pilot[1])

    def _left_out(self, settings: Settings, names: Collection[str]) -> list[Dropped]:
        listed, found = {name_key(name) for name in settings.features}, self.ruled_out
        found = {name: each for name, each in found.items() if name in self.order or name in settings.feature}
        for name, own in settings.feature.items():
            if own.force == "out" and name not in self._data.roles.protected:
                found[name] = Dropped(name, "excluded", "was excluded" + f": {own.rationale}" * bool(own.rationale))
        return [each for name, each in found.items() if name not in names and (not listed or name_key(name) in listed)]

    def _classed(self, candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> FineClasses:
        """A fit has no use for the classes inside stated or equal bins, but a modeller has."""

        def classed(**changes: Any) -> FineClasses:
            changed = replace(candidate, settings=structs.replace(candidate.settings, **changes))
            return fine_classes(changed, counts, totals, settings)

        usual, own = classed(), candidate.settings
        self._first[candidate.name] = _First(counts, usual, usual if own.groups is None else classed(groups=None))
        if usual.cuts is None or (own.cuts is None and not settings.of(own, "binning").startswith("equal")):
            return usual
        cuts = {*own.fixed_cuts, *usual.searched_cuts, *classed(cuts=None, binning="smoothed").searched_cuts}
        return _searching(replace(classed(cuts=tuple(sorted(cuts))), candidate=candidate), cuts)

    def _candidate(self, name: str, settings: Settings) -> Candidate:
        candidate, own = self._data.columns[name].candidate, own_settings(settings, name)
        if not candidate.categorical:
            own = structs.replace(own, special=settings.of(own, "special"))
        named = own.force == "in" or name_key(name) in map(name_key, settings.features)
        return replace(candidate, settings=own, named=named)

    def _provided(self, name: str, settings: Settings) -> FineClasses:
        """Return a column's classes under its settings. It is read again if they part rows that share a class."""
        if name not in self._data.columns or self._data.columns[name].candidate.settings.formula != (
            own_settings(settings, name).formula
        ):
            self._read_new(name, settings)
        held, candidate = self._data.columns[name], self._candidate(name, settings)
        if (last := self._last.get(name)) and last[0] is held and last[1].candidate == candidate:
            return last[1]
        own, first = candidate.settings, self._first[name]
        searched = held.searched_cuts if own.cuts is None else []
        if held.cuts is not None and own.cuts is None and settings.of(own, "binning").startswith("equal"):
            searched = fine_classes(candidate, first.counts, self._data.totals, settings).searched_cuts
        values, known = _values_of(candidate, first.ungrouped.values), {match_key(v, own.exact) for v in held.values}
        new_values = [each for each in values if match_key(each, own.exact) not in known]
        new_cuts = {*own.fixed_cuts, *searched} - set(held.cuts or ())
        if new_cuts or new_values:
            finer = replace(
                held,
                cuts=None if held.cuts is None else sorted({*held.cuts, *new_cuts}),
                values=[*held.values, *new_values],
                goods=np.zeros(len(held.goods) + len(new_cuts) + len(new_values)),
            )
            self._read(_searching(finer, {*held.searched_cuts, *new_cuts}))
            held = self._data.columns[name]
        wanted = replace(
            _searching(held, searched), candidate=candidate, values=values, ordered=first.ungrouped.ordered
        )
        self._last[name] = held, wanted
        return wanted

    def _sorted(self, settings: Settings, named: Sequence[str]) -> Columns:
        """Consider all but the excluded columns. The rules on names do not hold for those that are named."""
        wide = structs.replace(settings, features=())
        spellings = {self.spelled(name, settings): name for name in settings.feature}
        for name, own in settings.feature.items():
            wide = with_own(wide, name, force=None) if own.force == "out" else wide
        for name in named:
            wide = with_own(wide, spellings.get(name, name), force="in")
        return sort_columns(self.source, wide)

    def without_exclusion(self, settings: Settings, name: str) -> Settings:
        def matched(pattern: str) -> list[str]:
            names = [each.name for each in self.source.matches(pattern)] or [self.spelled(pattern, settings)]
            return [each for each in names if each != name] if name in names else [pattern]

        return structs.replace(
            settings, exclude=tuple(each for pattern in settings.exclude for each in matched(pattern))
        )

    def _read_new(self, name: str, settings: Settings) -> None:
        """Count a formula, or a column that was ruled out unread."""
        held = [each for each, classes in self._data.columns.items() if not classes.candidate.formula]
        named = [name, *(each for each in held if self._data.columns[each].candidate.named)]
        wide = with_own(self.settings, name, own_settings(settings, name))
        for each, classes in self._data.columns.items():
            wide = wide if each == name else with_own(wide, each, classes.candidate.settings)
        for each in named:
            wide = self.without_exclusion(wide, each)
        columns = self._sorted(wide, named)
        population = find_population(columns, wide)
        alone = replace(columns, candidates=[each for each in columns.candidates if each.name == name])
        before = self._samples, dict(self._first)
        try:
            (classes,), _ = count_fine_classes(population, alone, self.settings, self._classed)
            self._samples = samples_of(population)
            self._read(classes)
        except BaseException:
            self._samples, self._first = before
            raise

    def _read(self, classes: FineClasses) -> None:
        name, data = classes.name, self._data
        others = [each for each in data.columns.values() if each.name != name]
        rows = self._beside(classes, others) or {
            sample: read_rows(each, [*others, classes], self.settings.date) for sample, each in self._samples.items()
        }
        training = rows[TRAINING]
        for each in others:
            self._check_unchanged(np.r_[each.goods, each.bads], _counted(training, each).ravel())
        goods, bads = _counted(training, classes)
        self._check_unchanged(np.array([data.totals.goods, data.totals.bads]), np.array([goods.sum(), bads.sum()]))
        columns = data.columns | {name: replace(classes, goods=goods, bads=bads)}
        accepted, source = self._samples[TRAINING], self.rejected
        rejects = read_rejects(accepted, source, [*columns.values()], self.settings) if source else None
        self._data = replace(data, columns=columns, rows=rows, rejects=rejects)

    def _beside(self, classes: FineClasses, others: Sequence[FineClasses]) -> dict[str, Rows] | None:
        """Read the one column, if rows come in the order that they had. The most varied other columns tell that."""
        if not isinstance(self.source.engine, Duck) or self.source.dataset:
            return None
        witnesses = sorted(others, key=lambda each: float((each.goods + each.bads).max()))[:_WITNESSES]
        found = {}
        for sample, old in self._data.rows.items():
            new = read_rows(self._samples[sample], [*witnesses, classes], None)
            pairs = [(old.bad, new.bad), *((old.classes[each.name], new.classes[each.name]) for each in witnesses)]
            if not all(np.array_equal(*pair) for pair in pairs):
                return None
            found[sample] = replace(old, classes=old.classes | {classes.name: new.classes[classes.name]})
        return found

    def _check_unchanged(self, then: Floats, now: Floats) -> None:
        if not np.allclose(then, now, rtol=1e-7):
            raise SqlscoreError(f"{self.source.description} has changed since the workbench read it. Open it again.")


def _counted(rows: Rows, classes: FineClasses) -> Floats:
    cells = 2 * rows.classes[classes.name].astype(np.intp) + rows.bad
    return round_sums(np.bincount(cells, rows.weight, 2 * len(classes.goods))).reshape(-1, 2).T


def _searching(classes: FineClasses, cuts: Collection[float]) -> FineClasses:
    return replace(classes, searched=np.searchsorted(classes.cuts or [], sorted(cuts), side="right").tolist())


def _values_of(candidate: Candidate, found: Sequence[Value]) -> list[Value]:
    """Return the special values or categories that a fit would name."""
    own = candidate.settings
    if candidate.categorical:
        known = {match_key(value, own.exact) for value in found}
        stated = (value for group in stated_groups(candidate) for value in group)
        return [*found, *(value for value in stated if match_key(value, own.exact) not in known)]
    if own.special is None:
        return list(found)
    return sorted(candidate.codes.values(), key=lambda value: (isinstance(value, str), match_key(value)))


def _lookup(held: FineClasses, wanted: FineClasses) -> list[int] | None:
    """Return the wanted class of each class that is held. A value that is no longer named joins its like."""
    if list(held.values) == list(wanted.values) and held.cuts == wanted.cuts:
        return None
    exact, missing = held.candidate.settings.exact, wanted.ranges + len(wanted.values)
    known = {match_key(each, exact): index for index, each in enumerate(wanted.values, wanted.ranges)}

    def unnamed(value: Value) -> int:
        return missing + 1 if wanted.cuts is None else bisect_right(wanted.cuts, as_number(value))

    ranges = [] if held.cuts is None else [0, *(bisect_right(wanted.cuts or (), cut) for cut in held.cuts)]
    values = [known[key] if (key := match_key(each, exact)) in known else unnamed(each) for each in held.values]
    return [*ranges, *values, missing, missing + 1][: len(held.goods)]
