"""Print the CPU time of each kind of workbench edit beside that of a whole fit, on a file from make_data.py."""

import argparse
import time

from sqlscore import Workbench, fit


def seconds(call, *arguments, **options) -> float:
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--method", default="woe")
    options = parser.parse_args()
    bench = Workbench(options.file, "bad", method=options.method)
    whole = seconds(fit, options.file, "bad", method=options.method)
    feature = next(each for each in bench.card.features if len(each.cuts) > 4)
    name, cuts = feature.name, feature.cuts
    bench.view(name)
    times = {
        "`fit`": whole,
        "`set_cuts` between fine classes": seconds(bench.set_cuts, name, cuts[::2]),
        "`view` after it": seconds(bench.view, name),
        "`split` inside a fine class": seconds(bench.split, name, cuts[1] * 1.0123 + 0.001),
        "`drop`": seconds(bench.drop, name),
        "`add_formula`": seconds(bench.add_formula, "ratio", "income_1 / age_1"),
    }
    print("| Call | CPU seconds | Share of a fit |\n|---|---|---|")
    for call, each in times.items():
        print(f"| {call} | {each:.2f} | {each / whole:.0%} |")
