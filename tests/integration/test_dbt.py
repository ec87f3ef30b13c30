"""Real dbt on DuckDB and PostgreSQL. Snowflake's SQL is rendered and parsed, and never sent anywhere."""

import json
import os
import re
import shutil
import subprocess
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from deployment_cases import AWKWARD_TEXTS, DEPLOYED, DEPLOYED_TABLES, awkward_card, derived_card, line_card
from helpers import EXAMPLES, ROOT, card_of, category_feature, number_feature, with_fields
from lender import TOML, load_tables, make_tables, write_files
from msgspec.structs import replace

import sqlscore
from sqlscore.card.development import Band
from sqlscore.card.features import Formula
from sqlscore.card.roles import Conditions

pytestmark = pytest.mark.filterwarnings("ignore:.* gives no evidence for")
TOOLS = ROOT / ".venv-dbt" / "bin"
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
}


def tool(name, *arguments, folder):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DBT_"))}
    command = [TOOLS / name, *arguments]
    return subprocess.run(command, cwd=folder, env=environment | OFFLINE, capture_output=True, text=True)


class Project:
    """Its source `bank` has the tables loans and results, and the model `applications` reads loans."""

    def __init__(self, folder, engine):
        self.folder, self.engine = folder, engine
        if engine.dialect == "duckdb":
            schema, target = "main", {"path": engine.db}
        else:
            url, schema = urlsplit(engine.db), "public"
            target = {"host": url.hostname, "port": url.port, "user": url.username, "password": url.password}
            target["dbname"] = url.path[1:]
        self.connect({"type": engine.dialect, "schema": schema, **target})
        self.write("dbt_project.yml", "name: lender\nprofile: lender\n")
        tables = [{"name": name} for name in ("loans", "results", "derived", "outputs")]
        self.write("models/bank.yml", yaml.dump({"sources": [{"name": "bank", "schema": schema, "tables": tables}]}))
        self.write("models/applications.sql", "select * from {{ source('bank', 'loans') }}")

    def connect(self, target):
        self.write("profiles.yml", yaml.dump({"lender": {"target": "test", "outputs": {"test": target}}}))

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text, encoding="utf-8")

    def add(self, card, name="app", **options):
        sqlscore.to_dbt(
            card, self.folder, name=name, **({} if "source" in options else {"ref": "applications"}) | options
        )

    def edit(self, path, old, new, after=None):
        """Change the first match in one adapter's part of a file."""
        before, marker, rest = (self.folder / path).read_text().partition(f"== '{after or self.engine.dialect}'")
        assert old in rest
        self.write(path, before + marker + rest.replace(old, new, 1))

    def dbt(self, *arguments, status=0):
        done = tool("dbt", *arguments, "--no-use-colors", "--show-all-deprecations", folder=self.folder)
        assert done.returncode == status, done.stdout + done.stderr
        assert not re.search(r"(?i)deprecat|\[WARNING\]: (?!in test)", done.stdout + done.stderr), done.stdout
        return done.stdout

    def build(self, *arguments, status=0):
        """Return the status of each node that neither passed nor was skipped."""
        self.output = self.dbt("build", *arguments, status=status)
        results = json.loads((self.folder / "target/run_results.json").read_text())["results"]
        names = {re.sub(r"\.[0-9a-f]{10}$", "", each["unique_id"]).split(".")[-1]: each["status"] for each in results}
        self.skipped = {name for name, state in names.items() if state == "skipped"}
        return {name: state for name, state in names.items() if state not in ("success", "pass", "skipped")}

    def rows(self, model, order="1"):
        return self.engine.run(f"SELECT * FROM {model} ORDER BY {order}")


@pytest.fixture
def project(tmp_path, engine):
    return Project(tmp_path / "project", engine)


@pytest.fixture
def duck_project(tmp_path, duck):
    return Project(tmp_path / "project", duck)


@pytest.fixture
def loans():
    frame = pd.read_csv(EXAMPLES / "loans.csv", parse_dates=["applied_on"])
    return frame.assign(applied_on=frame.applied_on.dt.date)


def assert_scored(found, card, rows, **options):
    wanted = sqlscore.score(card, rows, keep=[], **options)
    assert len(found) == len(rows)
    for name in wanted:
        got, expected = ([None if pd.isna(value) else value for value in frame[name]] for frame in (found, wanted))
        assert got == (pytest.approx(expected, rel=1e-12) if name == "probability" and card.scale else expected), name


def first_points(card):
    """Return the text of the first feature's first range in the SQL, and that text with a point more."""
    bin = card.features[0].of_kind("range")[0]
    return f"< {bin.upper} THEN {bin.points}", f"< {bin.upper} THEN {bin.points + 1}"


@pytest.mark.parametrize(("number", "materialize"), [("INT", "view"), ("DOUBLE PRECISION", "table")])
def test_every_model_equals_the_commands(project, card, loans, number, materialize):
    project.engine.load("loans", loans, **dict.fromkeys(["age", "late_payments", "months_on_file"], number))
    project.add(card, points=True, reasons=3, materialize=materialize)
    project.write(
        "models/own.sql",
        "select a.loan_id, {{ app_score('a') }} as score, 2 * {{ app_score('a', {'age': 'a.age + 10'}) }} as twice "
        "from {{ ref('applications') }} a join {{ ref('applications') }} b on a.loan_id = b.loan_id",
    )
    assert project.build() == {}

    assert_scored(project.rows("app_scores"), card, loans, points=True, reasons=3)
    own = project.rows("own")
    assert list(own.score) == list(sqlscore.score(card, loans).score)
    assert list(own.twice) == list(2 * sqlscore.score(card, loans.assign(age=loans.age + 10)).score)
    for query in ("bands", "psi", "drift", "performance"):
        direct = project.engine.run(sqlscore.to_sql(card, "loans", project.engine.dialect, query=query))
        direct = direct.sort_values(list(direct.columns[:2]), ignore_index=True)
        pd.testing.assert_frame_equal(project.rows(f"app_{query}", "1, 2"), direct)


def test_one_changed_point_or_cut_stops_the_build(project, card, loans):
    project.engine.load("loans", loans)
    points, more_points = first_points(card)
    for changed in (more_points, points.replace("<", "<="), points.replace(" THEN", ".000001 THEN")):
        project.add(card, force=True)
        project.edit("models/app/app_scores.sql", points, changed)
        assert project.build(status=1) == {"app_probes": "fail"}
        assert {"app_scores", "app_bands", "app_psi", "app_drift", "app_performance"} <= project.skipped


def test_a_point_changed_anywhere_else_fails_too(duck_project, card, loans):
    project = duck_project
    project.engine.load("loans", loans)
    project.add(card)
    project.edit("models/app/app_scores.sql", "WITH", "-- 2 people read this\nwith  ")
    assert project.build() == {}

    project.edit("models/app/app_scores.sql", *first_points(card), after="snowflake")
    project.edit("models/app/app_psi.sql", *first_points(card))
    project.edit("macros/app/app_score.sql", *first_points(card))
    assert project.build("--store-failures", status=1) == {"app_rules_unedited": "fail", "app_macro_probes": "fail"}
    assert list(project.rows("main_dbt_test__audit.app_rules_unedited").edited_model) == ["app_psi", "app_scores"]


def test_awkward_names_and_categories_stay_text(project):
    card = awkward_card()
    texts = [*AWKWARD_TEXTS, "other", None]
    rows = pd.DataFrame({"id": range(len(texts))} | {feature.name: texts for feature in card.features})
    project.engine.load("loans", rows)
    project.add(card, keep=["id", *card.inputs], points=True, reasons=2)
    project.add(card, "logged", keep=[name for name in card.inputs if '"' not in name], key="id", materialize="log")
    project.write("models/own.sql", "select id, {{ app_score() }} as score from {{ ref('applications') }}")
    assert project.build() == {}
    assert project.build("--select", "logged_scores") == {}

    assert_scored(project.rows("app_scores"), card, rows, points=True, reasons=2)
    assert_scored(project.rows("logged_scores"), card, rows)
    assert list(project.rows("own").score) == list(sqlscore.score(card, rows).score)
    model = json.loads((project.folder / "target/manifest.json").read_text())["nodes"]["model.lender.app_scores"]
    assert set(card.inputs) < set(model["columns"])
    assert "| {{ 1 + 1 }} |" in model["description"]
    assert model["config"]["meta"] == {"card_fingerprint": card.fingerprint}


def test_derived_fractional_and_continuous_cards(project):
    chance = np.random.default_rng(1)
    derived = pd.DataFrame(
        {
            "id": range(300),
            "debt": chance.integers(0, 9000, 300),
            "income": chance.choice([0, 1000.5, 5000, 20000, np.nan], 300),
            "opened": (pd.Timestamp("2024-01-01") - pd.to_timedelta(chance.integers(0, 900, 300), "D")).date,
            "applied": pd.Timestamp("2024-01-01").date(),
            "owner": chance.choice([True, False], 300),
        }
    )
    outputs = pd.DataFrame({"id": range(6), "output": [0, 1e-5, 0.3, 0.5, 1, np.nan]})
    many = card_of(category_feature("town", {tuple(f"t{n}" for n in range(450)): 3}))
    towns = pd.DataFrame({"id": [1, 2], "town": ["T7", "x"]})
    for name, rows in {"derived": derived, "outputs": outputs, "loans": towns}.items():
        project.engine.load(name, rows)
    project.add(derived_card(), "a", source="bank.derived", keep=["id"], points=True, reasons=2, woe=True)
    project.add(line_card("probability"), "b", source="bank.outputs", keep=["id"], points=True)
    project.add(line_card("margin"), "c", source="bank.outputs", key="id", materialize="incremental", prefix="Old ")
    project.add(many, "d", keep=["id", "TOWN"])
    assert project.build() == {}

    assert_scored(project.rows("a_scores"), derived_card(), derived, points=True, reasons=2, woe=True)
    assert_scored(project.rows("b_scores"), line_card("probability"), outputs, points=True)
    assert_scored(project.rows("c_scores"), line_card("margin"), outputs, prefix="Old ")
    assert_scored(project.rows("d_scores"), many, towns)

    project.edit("models/a/a_scores.sql", "< 365 THEN", "< 366 THEN")
    project.edit("models/b/b_scores.sql", "-28.85", "-28.86")
    assert project.build("--select", "a", "b", status=1) == {"a_probes": "fail", "b_probes": "fail"}


OLD = card_of(number_feature("age", [30], [-10, 10]), key="id")
NEW = card_of(number_feature("age", [30], [-10.5, 10.5]), number_feature("debt", [5], [1, 0]), key="id")


def ages(*values):
    return pa.table({"id": range(1, len(values) + 1), "age": values, "debt": [9] * len(values)})


def test_a_log_only_gains_rows(project):
    def logged():
        found = project.rows("app_scores", "scored_at, id")
        return list(zip(found.id, found.score, found.card_fingerprint, strict=True))

    project.add(OLD, materialize="log")
    for rows in (ages(20, 40), ages(35, 40, None), ages(20, 40)):
        project.engine.load("loans", rows)
        assert project.build("--full-refresh") == {}
    old, new = OLD.fingerprint, NEW.fingerprint
    history = [(1, 490, old), (2, 510, old), (1, 510, old), (3, 500, old), (1, 490, old)]
    assert logged() == history

    project.add(NEW, materialize="log", points=True)
    assert project.build("--full-refresh") == {}
    assert logged() == [*history, (1, 489.5, new), (2, 510.5, new)]

    project.engine.run("INSERT INTO loans VALUES (2, 18, 9)")
    assert project.build(status=1) == {"app_key_unique": "fail"}
    assert len(logged()) == 7


def test_no_session_setting_and_no_upgrade_logs_a_decision_again(project):
    def build(zone, style, digits):
        """The project's own hook sets the session, as a profile or a role might."""
        settings = f"SET TimeZone = '{zone}'"
        if project.engine.dialect == "postgres":
            settings += f"; SET DateStyle = '{style}'; SET extra_float_digits = {digits}"
        project.write(
            "dbt_project.yml", yaml.dump({"name": "lender", "profile": "lender", "models": {"+pre-hook": settings}})
        )
        project.dbt("run")
        return list(project.engine.run("SELECT id FROM app_scores ORDER BY v_scored_at, id").id)

    project.engine.run(DEPLOYED_TABLES)
    shutil.copytree(DEPLOYED / "dbt", project.folder, dirs_exist_ok=True)
    assert build("Asia/Kolkata", "German", 0) == [1, 2, 3]
    sqlscore.to_dbt(DEPLOYED / "card.json", project.folder, name="app")
    project.engine.run("UPDATE loans SET seen_at = seen_at + INTERVAL '1 millisecond' WHERE id = 2")
    assert build("America/New_York", "SQL, DMY", 3) == [1, 2, 3, 2]
    project.engine.run("UPDATE loans SET rate = 0.3 WHERE id = 1")
    assert build("UTC", "ISO", 0) == [1, 2, 3, 2, 1]

    project.engine.run("DROP VIEW applications CASCADE; ALTER TABLE loans ALTER age TYPE DOUBLE PRECISION")
    assert "stores age as integer" in project.dbt("run", status=1)


def test_pooled_categories_warn_only_when_they_rise(duck_project):
    town = category_feature("town", {"a": 5})
    town = replace(town, bins=(replace(town.bins[0], rows=89), town.bins[1], replace(town.bins[2], seen=True, rows=10)))
    age = number_feature("age", [30], [0, 5], plausible=(10, 120))
    duck_project.add(card_of(town, age, cutoff=500, bands=(Band(None, 100, 90, 10),)), max_psi=100)
    for rare, warnings in ((11, {}), (13, {"app_values_seen": "warn"})):
        duck_project.engine.load("loans", pd.DataFrame({"town": ["x"] * rare + ["a"] * (100 - rare), "age": 40}))
        assert duck_project.build() == warnings
    assert "| Plausible: 10 to 120. Any other" in (duck_project.folder / "models/app/app.yml").read_text()


def test_an_incremental_model_says_which_card_scored_each_row(project):
    project.engine.load("loans", ages(20, 40, 50))
    project.add(OLD, materialize="table")
    assert project.build() == {}
    project.add(OLD, materialize="incremental")
    assert project.build(status=1) == {"app_scores": "error"}
    assert "was built with other options" in project.output
    assert project.build("--full-refresh") == {}
    first = project.rows("app_scores")

    project.engine.load("loans", ages(35, 40, 50, 18))
    assert project.build() == {}
    second = project.rows("app_scores")
    assert list(second.score) == [510, 510, 510, 490]
    assert list(second.scored_at[:3] == first.scored_at) == [False, True, True]

    project.engine.load("loans", ages(35, 20))
    project.add(NEW, materialize="incremental")
    assert project.build() == {}
    third = project.rows("app_scores")
    assert list(third.score) == [510.5, 489.5, 510, 490]
    assert list(third.card_fingerprint) == [NEW.fingerprint] * 2 + [OLD.fingerprint] * 2


def test_inputs_of_the_wrong_type_stop_the_scores(project):
    card = card_of(
        category_feature("branch", {"07": 5, "7": -5}),
        category_feature("region", {"10": 5, "20": -5}),
        number_feature("rate", [1], [0, 5], special={0.1: -9}),
        number_feature("age", [30], [0, 5]),
        number_feature("debt", [30], [0, 5]),
    )
    rows = pa.table({"branch": [7], "region": [10], "rate": [0.1], "age": ["31"], "debt": [1.5]})
    project.engine.load("loans", rows, rate="REAL", debt="DECIMAL(9, 2)")
    project.add(card)
    assert project.build("--store-failures", status=1) == {"app_input_types": "fail"}
    assert "app_scores" in project.skipped
    schema = "main" if project.engine.dialect == "duckdb" else "public"
    assert list(project.rows(f"{schema}_dbt_test__audit.app_input_types").input) == ["age", "branch", "rate"]


def test_drift_warns_and_a_score_out_of_range_fails(duck_project, card, loans):
    project = duck_project
    project.engine.load("loans", loans.assign(age=18, late_payments=9, housing="houseboat"))
    project.add(card, materialize="table")
    assert project.build() == {"app_psi_stable": "warn", "app_values_seen": "warn"}

    project.add(card, materialize="table", max_psi=100, max_unseen=1)
    project.engine.run("UPDATE app_scores SET score = CASE loan_id WHEN 1 THEN 9999 END WHERE loan_id < 3")
    assert project.build("--resource-type", "test", status=1) == {
        "app_score_in_range": "fail",
        "not_null_app_scores_score": "fail",
    }
    assert "FAIL 2 app_score_in_range" in project.output


def test_outcomes_may_be_elsewhere_or_absent(project, card, loans):
    project.engine.load("loans", loans.drop(columns="bad"))
    project.engine.load("results", loans[["loan_id", "bad"]])
    project.write(
        "models/fleeting.sql", "{{ config(materialized='ephemeral') }} select * from {{ ref('applications') }}"
    )
    project.add(card, ref="fleeting", outcomes="bank.results")
    project.add(with_fields(card, weight="sampling_weight"), "young")
    late = Formula("days_late >= 90", {"days_late": "number"})
    project.add(with_fields(card, target=None, conditions=Conditions(late, late)), "blind", outcomes="")
    assert project.build() == {}

    assert project.rows("app_performance").bads.sum() == loans.bad.sum()
    assert project.rows("app_performance").overall_auc[0] == pytest.approx(sqlscore.evaluate(card, loans).auc)
    young = project.rows("young_bands")
    assert (young["rows"].sum(), young.goods.sum(), young.bads.sum()) == (len(loans), 0, 0)
    assert project.rows("blind_performance").bads.sum() == 0
    assert "applications has no column bad, so no row has an outcome" in project.output
    assert "has no column sampling_weight, so each row counts once" in project.output


def test_another_adapter_and_an_unknown_input_get_clear_errors(duck_project, card):
    project = duck_project
    project.add(card, adapters=["postgres", "snowflake"])
    project.dbt("compile", "--select", "applications", "--indirect-selection", "empty")
    message = project.dbt("compile", "--select", "app_scores", status=2)
    assert "The scorecard app is written for postgres, snowflake, not for the adapter duckdb" in message

    project.add(card, adapters=["duckdb"])
    project.write("models/own.sql", "select {{ app_score(columns={'agee': '1'}) }}")
    assert "app_score has no input agee" in project.dbt("parse", status=2)


def test_the_snowflake_rendering_parses(duck_project, card, loans):
    project = duck_project
    project.engine.load("loans", loans)
    project.engine.run(
        "CREATE TABLE app_scores AS FROM loans, (SELECT 0 score, 0 reason_1, 0 reason_2, "
        "0 card_fingerprint, 0 row_digest)"
    )
    project.add(card, reasons=2, materialize="log", outcomes="bank.results", outcome_window="3 months")
    project.add(derived_card(), "derived", key="id", materialize="incremental")
    project.add(awkward_card(), "awkward", adapters=["snowflake"])

    # `parse` opens no connection, and checks every config against Snowflake's schema.
    profile = (project.folder / "profiles.yml").read_text()
    nowhere = dict.fromkeys(["account", "user", "password", "database", "schema", "warehouse"], "none")
    project.connect({"type": "snowflake", "host": "127.0.0.1", "port": 9, **nowhere})
    project.dbt("parse")
    manifest = json.loads((project.folder / "target/manifest.json").read_text())
    assert manifest["nodes"]["model.lender.app_scores"]["config"]["transient"] is False
    assert manifest["nodes"]["model.lender.derived_scores"]["config"]["unique_key"] == ['"ID"']
    fixture = manifest["unit_tests"]["unit_test.lender.app_scores.app_probes"]["given"][0]["rows"]

    project.write("profiles.yml", profile)
    for path in [path for kind in ("models", "macros", "tests") for path in (project.folder / kind).rglob("*.sql")]:
        path.write_text(path.read_text().replace("target.type ==", "'snowflake' =="))
    project.dbt("compile", "--exclude", "test_type:unit")
    project.write("target/compiled/fixture.sql", fixture)
    compiled = project.folder / "target/compiled"
    scores = (compiled / "lender/models/app/app_scores.sql").read_text()
    assert "TRANSLATE(" in scores
    assert "IS NOT DISTINCT FROM" in scores
    settings = "[sqlfluff]\nlarge_file_skip_byte_limit = 0\nmax_parse_nodes = 0\ntemplater = raw\n"
    project.write("target/compiled/.sqlfluff", settings)
    done = tool("sqlfluff", "parse", "--dialect", "snowflake", ".", folder=compiled)
    assert (done.returncode, re.findall("L:.* PRS .*", done.stdout)) == (0, []), done.stderr
    assert done.stdout.count("|file:") == len(list(compiled.rglob("*.sql")))


def test_the_example_builds(tmp_path):
    folder = shutil.copytree(EXAMPLES / "dbt", tmp_path / "example")
    done = tool("dbt", "build", "--warn-error", folder=folder)
    assert done.returncode == 0, done.stdout
    assert "ERROR=0 SKIP=0" in done.stdout


@pytest.mark.parametrize("years", [["New", " new", "0.25", "-9", "12", "", None], [0.25, -9.0, 12.0, None]])
def test_words_among_numbers_are_read_from_text_or_numbers(project, years):
    card = card_of(number_feature("years", [0.25, 5], [1, 2, 3], missing=-4, special={-9: 7, "New": 9}))
    rows = pd.DataFrame({"n": range(len(years)), "years": years})
    project.engine.load("loans", rows)
    project.add(card, keep=["n"])
    assert project.build() == {}
    assert_scored(project.rows("app_scores"), card, rows)


def test_a_dataset_becomes_the_upstream_model(project, tmp_path):
    tables = make_tables(600, seed=1)
    features = ["returned_90d", "last_kind", "worst_late"]
    card = sqlscore.fit(
        write_files(tables, tmp_path), features=features, feature={n: {"force": "in"} for n in features}
    )
    wanted = sqlscore.score(card, tmp_path / "dataset.toml", keep=["application_id", "bad"]).sort_values(
        "application_id"
    )
    text = TOML.replace('source = "', 'source = "raw.').replace(
        "[lookup.customers]", "[lookup.customers]\ncolumns = []"
    )
    path = load_tables(tables, project.engine, tmp_path, text)
    schema = "main" if project.engine.dialect == "duckdb" else "public"
    source = {"name": "raw", "schema": schema, "tables": [{"name": name} for name in tables]}
    project.write("models/raw.yml", yaml.dump({"sources": [source]}))
    project.add(card, source=path)
    assert set(project.build("--select", "tag:app").values()) <= {"warn"}
    assert list(project.rows("app_scores")["score"]) == list(wanted["score"])
    assert project.rows("app_performance")["bads"].sum() == wanted["bad"].sum()
    assert "mean_amount" not in project.rows("app_dataset")
    assert sqlscore.to_dbt(card, project.folder, name="app", check=True).up_to_date
