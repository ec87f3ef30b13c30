"""The cards and earlier deployments that the tests of views and of dbt share."""

from helpers import ROOT, card_of, category_feature, number_feature, with_fields

from sqlscore.card.features import Formula, Line, LineFeature

AWKWARD_TEXTS = [
    *("{{ 1 + 1 }}", "{% endif %}", "{% endraw %}", "{# x", "{{{", "driver's mate", 'say "no"', "a\\b", "50%", "%s"),
    *("key: value", "- item", "# note", "[a, b]", "*x", "&y", "!!z", "a | b", "<b>", "$$", "-- x", "/* x", "年龄"),
    *("two\nlines", "a\rb", "a\u2028b", "null", "ref('x')"),
]


def awkward_card():
    names = ["order", "{{ this }}", "{% if x %} #}", 'a"b', "it's: [a], #b", "年龄 -- c\\d"]
    points = {text: place for place, text in enumerate(AWKWARD_TEXTS)}
    return card_of(*(category_feature(name, points, unseen=-place) for place, name in enumerate(names)))


def derived_card():
    ratio = Formula("debt / income", {"debt": "number", "income": "number"})
    days = Formula("applied - opened", {"applied": "date", "opened": "date"})
    features = [
        number_feature("burden", [0.304, 1.5], [10.25, 0.1, -20.2], missing=-3.3, formula=ratio),
        number_feature("days", [90, 365], [-7, 0, 7], formula=days),
        number_feature("income", [5000], [-1.5, 1.5], special={0: -4}),
        category_feature("owner", {True: 2, False: -2}, type="boolean"),
    ]
    return with_fields(card_of(*features, base=500.5, clamp=(470, 520), cutoff=499.5), scale=None)


def line_card(input):
    bins = number_feature("output", [0.1, 0.4], [0, 0, 0], missing=-5).bins
    return card_of(LineFeature(name="output", type="number", bins=bins, line=Line(input, -28.85)), base=487.12)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


DEPLOYED = ROOT / "tests/deployments/version_1"


DEPLOYED_TABLES = """
    CREATE TABLE loans (id INT, applied DATE, age INT, channel TEXT, seen_at TIMESTAMPTZ, rate FLOAT8, x JSON);
    INSERT INTO loans VALUES
        (1, '2020-01-07', 20, 'web', '2020-01-07 23:30:00Z', '0.30000000000000004', '{"a": 1}'),
        (2, '2021-03-02', 40, 'web', '2021-03-02 01:00:00Z', 'NaN', NULL),
        (3, '2020-01-08', NULL, 'shop', NULL, NULL, '[]');
    CREATE TABLE results AS SELECT id, 1 AS bad FROM loans"""
