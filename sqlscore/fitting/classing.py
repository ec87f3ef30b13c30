"""One column's fine classes and bins with their counts in each sample, as plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sqlscore.card.features import Bin, Feature
from sqlscore.fitting.binning.woe import shape_of
from sqlscore.fitting.fine_classes import FineClasses
from sqlscore.fitting.training_data import TRAINING, TrainingData
from sqlscore.stats.distribution import Floats, count

Plain = dict[str, Any]


def classing_of(data: TrainingData, feature: Feature, has_points: bool = False) -> Plain:
    """The samples are those whose rows `data` holds. Each fine class has the index of its bin."""
    classes = data.columns[feature.name]
    counts = {TRAINING: np.c_[classes.goods, classes.bads]}
    for sample, rows in data.rows.items():
        if sample != TRAINING:
            cells = 2 * rows.classes[feature.name].astype(np.intp) + rows.bad
            counts[sample] = np.bincount(cells, rows.weight, 2 * len(classes.goods)).reshape(-1, 2).astype(float)
    bins = classes.bins_of(feature)
    return {
        "name": feature.name,
        "type": feature.type,
        "categorical": classes.cuts is None,
        "formula": feature.formula and feature.formula.sql,
        "iv": feature.iv,
        "trend": shape_of(feature),
        "samples": list(counts),
        "cuts": feature.cuts,
        "fine_classes": [
            _rule(rule) | {"bin": int(bins[indexes[0]]), "counts": _counts(counts, indexes)}
            for rule, indexes in _shown_classes(classes, feature)
        ],
        "bins": [
            _rule(bin)
            | {"woe": bin.woe, "points": bin.points if has_points else None, "seen": bin.seen}
            | {"fitted_points": bin.overridden and bin.overridden.fitted_points}
            | {"override_reason": bin.overridden and bin.overridden.reason}
            | {"counts": _counts(counts, np.flatnonzero(bins == index).tolist())}
            for index, bin in enumerate(feature.bins)
        ],
    }


def _shown_classes(classes: FineClasses, feature: Feature) -> list[tuple[Bin, list[int]]]:
    """The cuts that only part implausible numbers from the rest are no places to split, and are left out."""
    cuts = classes.cuts and sorted({*classes.searched_cuts, *feature.cuts})
    shown = classes.binned(cuts, [[value] for value in classes.values]) if cuts != classes.cuts else classes.finest
    indexes = classes.bins_of(shown) if cuts != classes.cuts else np.arange(len(shown.bins))
    return [(bin, np.flatnonzero(indexes == index).tolist()) for index, bin in enumerate(shown.bins)]


def _rule(bin: Bin) -> Plain:
    return {name: getattr(bin, name) for name in ("kind", "rule", "label", "lower", "upper")} | {
        "values": [*bin.values]
    }


def _counts(counts: Mapping[str, Floats], indexes: list[int]) -> dict[str, Plain]:
    def figures(table: Floats) -> Plain:
        goods, bads = table[indexes].sum(axis=0).tolist()
        rows = goods + bads
        sums = {"rows": count(rows), "goods": count(goods), "bads": count(bads)}
        return sums | {"share": rows / float(table.sum()), "bad_rate": bads / rows if rows else None}

    return {sample: figures(table) for sample, table in counts.items()}


def classing_rows(classing: Plain, fine: bool = False) -> list[Plain]:
    """Return a row for each bin or each fine class, with the samples side by side."""

    def figures(each: Plain) -> Plain:
        return {
            f"{sample.replace('-', '_')}_{name}": counts[name]
            for name in ("rows", "bad_rate")
            for sample, counts in each["counts"].items()
        }

    bins = classing["bins"]
    if not fine:
        return [{"bin": bin["label"], **figures(bin), "woe": bin["woe"], "points": bin["points"]} for bin in bins]
    classes = sorted(classing["fine_classes"], key=lambda each: each["bin"])
    return [{"fine_class": each["label"], "bin": bins[each["bin"]]["label"], **figures(each)} for each in classes]
