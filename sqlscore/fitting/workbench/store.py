"""Every row's fine class in every column, read once and refined only where an edit needs more."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from sqlscore.card.development import Dropped
from sqlscore.config.settings import FeatureSettings, Settings
from sqlscore.engines.duck import Duck
from sqlscore.errors import SqlscoreError, warn
from sqlscore.fitting.binning.fine_classing import fine_classes, stated_groups
from sqlscore.fitting.counts import Counts, NumberCounts, Totals
from sqlscore.fitting.data.columns import Columns, sort_columns
from sqlscore.fitting.data.population import find_population
from sqlscore.fitting.data.reading import count_fine_classes, read_rejects, read_training_data, samples_of
from sqlscore.fitting.data.rows import read_rows
from sqlscore.fitting.fine_classes import Candidate, FineClasses
from sqlscore.fitting.selection.strength import with_defaults
from sqlscore.fitting.training_data import TRAINING, Rows, TrainingData
from sqlscore.fitting.workbench.pinning import own_settings, with_own
from sqlscore.sources.base import Source
from sqlscore.sql.core.relation import name_key
from sqlscore.stats.distribution import round_sums
from sqlscore.values import Value, as_number, match_key

_WITNESSES = 2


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
        self._unedited: dict[str, FineClasses] = {}
        """Each column's classes before any stated group or edit named more values."""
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
        for name in names:
            self._provide(name, settings)
        listed = {name_key(name) for name in settings.features}
        columns = {
            name: self._wanted(name, own_settings(settings, name), name_key(name) in listed)
            for name in self._data.columns
            if name in names
        }
        lookups = {name: _lookup(self._data.columns[name], each) for name, each in columns.items()}

        def narrowed(rows: Rows) -> Rows:
            held = {name: rows.classes[name] for name in columns if name in rows.classes}
            joined = {name: np.array(to, held[name].dtype)[held[name]] for name in held if (to := lookups[name])}
            return replace(rows, classes=held | joined)

        for name, lookup in lookups.items():
            if lookup:
                old, size = self._data.columns[name], columns[name].ranges + len(columns[name].values) + 1
                goods, bads = (np.bincount(lookup, each, size).astype(float) for each in (old.goods, old.bads))
                columns[name] = replace(columns[name], goods=goods, bads=bads)
        formulas = [name for name, own in settings.feature.items() if own.formula is not None]
        return replace(
            self._data,
            settings=settings,
            columns=columns,
            ruled_out=self._left_out(settings, names),
            order=[*self.order, *formulas],
            rows={sample: narrowed(rows) for sample, rows in self._data.rows.items()},
            rejects=self._data.rejects and narrowed(self._data.rejects),
        )

    def _left_out(self, settings: Settings, names: Collection[str]) -> list[Dropped]:
        listed, found = {name_key(name) for name in settings.features}, self.ruled_out
        found = {name: each for name, each in found.items() if name in self.order or name in settings.feature}
        for name, own in settings.feature.items():
            if own.force == "out" and name not in self._data.roles.protected:
                found[name] = Dropped(name, "excluded", "was excluded" + f": {own.rationale}" * bool(own.rationale))
        return [each for name, each in found.items() if name not in names and (not listed or name_key(name) in listed)]

    def _wanted(self, name: str, own: FeatureSettings, is_listed: bool) -> FineClasses:
        """Return the column's classes under its settings, with the values that a fit would name."""
        classes = self._data.columns[name]
        if not classes.candidate.categorical:
            own = structs.replace(own, special=self.settings.of(own, "special"))
        candidate = replace(classes.candidate, settings=own, named=is_listed or own.force == "in")
        searched = classes.searched if own.cuts is None else ()
        values, ordered = self._values_of(candidate), self._unedited[name].ordered
        return replace(classes, candidate=candidate, values=values, searched=searched, ordered=ordered)

    def _values_of(self, candidate: Candidate) -> list[Value]:
        first, own = self._unedited[candidate.name].values, candidate.settings
        if candidate.categorical:
            known = {match_key(value, own.exact) for value in first}
            stated = (value for group in stated_groups(candidate) for value in group)
            return [*first, *(value for value in stated if match_key(value, own.exact) not in known)]
        if own.special is None:
            return list(first)
        return sorted(candidate.codes.values(), key=lambda value: (isinstance(value, str), match_key(value)))

    def _classed(self, candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> FineClasses:
        ungrouped = replace(candidate, settings=structs.replace(candidate.settings, groups=None))
        self._unedited[candidate.name] = fine_classes(ungrouped, counts, totals, settings)
        if not candidate.settings.has_bins:
            return self._unedited[candidate.name]
        return _with_every_cut(candidate, counts, totals, settings)

    def _provide(self, name: str, settings: Settings) -> None:
        """Read a column again if its settings part rows that share a fine class."""
        own, classes = own_settings(settings, name), self._data.columns.get(name)
        if not classes or classes.candidate.settings.formula != own.formula:
            self._read_new(name, settings)
            classes = self._data.columns[name]
        exact = classes.candidate.settings.exact
        known = {match_key(value, exact) for value in classes.values}
        values = [each for each in self._wanted(name, own, False).values if match_key(each, exact) not in known]
        cuts = set(own.fixed_cuts) - set(classes.cuts or ())
        if not cuts and not values:
            return
        finer = None if classes.cuts is None else sorted({*classes.cuts, *cuts})
        searched = {*cuts, *(classes.cuts[start - 1] for start in classes.searched)} if classes.cuts else cuts
        blank = np.zeros(len(classes.goods) + len(cuts) + len(values))
        starts = np.searchsorted(finer or [], sorted(searched), side="right").tolist()
        self._read(replace(classes, cuts=finer, values=[*classes.values, *values], goods=blank, searched=starts))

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
        (classes,), _ = count_fine_classes(population, alone, self.settings, self._classed)
        self._samples = samples_of(population)
        self._read(classes)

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

    def _check_unchanged(self, then: np.ndarray, now: np.ndarray) -> None:
        if not np.allclose(then, now, rtol=1e-7):
            raise SqlscoreError(f"{self.source.description} has changed since the workbench read it. Open it again.")


def _counted(rows: Rows, classes: FineClasses) -> np.ndarray:
    cells = 2 * rows.classes[classes.name].astype(np.intp) + rows.bad
    return round_sums(np.bincount(cells, rows.weight, 2 * len(classes.goods))).reshape(-1, 2).T


def _lookup(held: FineClasses, wanted: FineClasses) -> list[int] | None:
    """Return the wanted class of each class that is held. A value that is no longer named joins its like."""
    if list(held.values) == list(wanted.values):
        return None
    exact, missing = held.candidate.settings.exact, wanted.ranges + len(wanted.values)
    known: Mapping[Value, int] = {match_key(each, exact): at for at, each in enumerate(wanted.values, wanted.ranges)}

    def unnamed(value: Value) -> int:
        return missing + 1 if held.cuts is None else int(np.searchsorted(held.cuts, as_number(value), side="right"))

    values = [known[key] if (key := match_key(each, exact)) in known else unnamed(each) for each in held.values]
    return [*range(held.ranges), *values, missing, missing + 1][: len(held.goods)]


def _with_every_cut(candidate: Candidate, counts: Counts, totals: Totals, settings: Settings) -> FineClasses:
    """A fit has no use for the classes inside stated bins, but a modeller has."""
    usual, own = fine_classes(candidate, counts, totals, settings), candidate.settings
    if not isinstance(counts, NumberCounts) or usual.cuts is None or own.cuts is None:
        return usual

    def classed(cuts: tuple[float, ...] | None) -> FineClasses:
        return fine_classes(replace(candidate, settings=structs.replace(own, cuts=cuts)), counts, totals, settings)

    free = classed(None)
    cuts = sorted({*own.cuts, *((free.cuts or ())[start - 1] for start in free.searched)})
    finer = classed(tuple(cuts))
    return replace(finer, candidate=candidate, searched=np.searchsorted(finer.cuts or [], cuts, side="right").tolist())
