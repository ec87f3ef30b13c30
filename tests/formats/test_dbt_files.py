"""What `sqlscore dbt` writes, keeps and refuses. tests/integration/test_dbt.py runs the files."""

import csv
import shutil

import pytest
import yaml
from deployment_cases import contents, derived_card
from helpers import EXAMPLES, card_of, category_feature, refusal, run, with_fields

import sqlscore
from sqlscore.card.features import Formula
from sqlscore.formats.dbt.probing import probe_batches
from sqlscore.scoring.probes import expected_columns, probe_rows
from sqlscore.sql.scoring.scores import OutputColumns

COMMAND = ("dbt", "card.json", "--ref", "applications", "--name", "app")


@pytest.fixture
def project(folder):
    (folder / "dbt_project.yml").write_text("name: lender\n")
    return folder


def test_running_again_changes_nothing(project):
    assert "out of date: models/app/app_scores.sql" in run(*COMMAND, "--check", status=1).stdout
    assert not (project / "models").exists()
    run(*COMMAND)
    first, time = contents(project), (project / "models/app/app_scores.sql").stat().st_mtime_ns
    assert "up to date" in run(*COMMAND).stderr
    assert contents(project) == first
    assert (project / "models/app/app_scores.sql").stat().st_mtime_ns == time
    run(*COMMAND, "--check")


def test_check_notices_another_card_or_option(project, card):
    run(*COMMAND)
    before = contents(project / "models")
    run(*COMMAND, "--points", "--check", status=1)
    with_fields(card, base_points=card.base_points + 1).save("card.json")
    run(*COMMAND, "--check", status=1)
    assert contents(project / "models") == before


def test_an_edited_file_is_kept_unless_forced(project):
    run(*COMMAND)
    model = project / "models/app/app_psi.sql"
    original = model.read_text()
    for edited in (original + "-- mine\n", "-- mine\n" + original):
        model.write_text(edited)
        before = contents(project)
        assert "edited: models/app/app_psi.sql" in run(*COMMAND, "--check", status=1).stdout
        assert "app_psi.sql" in refusal(*COMMAND, "--points")
        assert contents(project) == before
        run(*COMMAND, "--force")
        assert model.read_text() == original


def test_windows_line_endings_are_no_edit(project):
    run(*COMMAND)
    for path in (project / "models/app").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    run(*COMMAND, "--check")


@pytest.mark.parametrize("path", ["models/app/app.yml", "models/marts/app_scores.sql"])
def test_a_file_of_the_team_is_never_replaced(project, path):
    (project / path).parent.mkdir(parents=True)
    (project / path).write_text("mine")
    before = contents(project)
    assert f"did not write {path}" in refusal(*COMMAND, "--force")
    assert contents(project) == before


def test_only_its_own_stale_files_are_removed(project, card):
    run(*COMMAND)
    run(*COMMAND[:-1], "app_2")
    models = project / "models/app"
    shutil.copy(models / "app_psi.sql", models / "my_psi.sql")
    with_fields(card, bands=()).save("card.json")
    assert "stale: models/app/app_psi.sql" in run(*COMMAND, "--check", status=1).stdout
    assert "has no bands" in refusal(*COMMAND, "--force")
    run(*COMMAND, "--allow-drop")
    assert {path.name for path in models.glob("*.sql")} == {"app_scores.sql", "app_performance.sql", "my_psi.sql"}
    assert not (project / "tests/app/app_psi_stable.sql").exists()
    assert (project / "models/app_2/app_2_psi.sql").exists()


def test_files_follow_the_projects_paths_and_stay_where_they_are_moved(project):
    (project / "dbt_project.yml").write_text("name: x\nmodel-paths: [sql, more]\nmacro-paths: [m]\ntest-paths: [m/t]")
    run(*COMMAND)
    assert (project / "m/app/app_score.sql").exists()
    assert (project / "m/t/app/app_input_types.sql").exists()
    shutil.move(project / "sql/app", project / "more/risk")
    run(*COMMAND, "--check")
    run(*COMMAND, "--points")
    assert "points_age" in (project / "more/risk/app.yml").read_text()
    assert not (project / "sql/app").exists()


def test_a_log_ends_only_when_its_model_is_deleted(project):
    run(*COMMAND, "--materialize", "log")
    assert "decision log" in refusal(*COMMAND, "--materialize", "view", "--force")
    (project / "models/app/app_scores.sql").unlink()
    run(*COMMAND)
    assert "materialized='view'" in (project / "models/app/app_scores.sql").read_text()


def test_every_model_and_column_is_documented(project, card):
    card = with_fields(card, cutoff=550)
    sqlscore.to_dbt(card, project, source="bank.loans", name="app", points=True, reasons=2, materialize="log")
    models = yaml.safe_load((project / "models/app/app.yml").read_text())["models"]
    assert [model["name"] for model in models] == [
        f"app_{q}" for q in ("scores", "bands", "psi", "drift", "performance")
    ]
    for model in models:
        assert model["config"]["meta"] == {"card_fingerprint": card.fingerprint}
        assert model["columns"]
        assert [column["name"] for column in model["columns"] if not column["description"]] == []
    for bin in card.features[0].bins:
        assert f"| {bin.label} | {bin.points} |" in models[0]["description"]


def test_the_unit_test_expects_what_verify_does(project, card):
    sqlscore.to_dbt(card, project, ref="applications", name="app", points=True)
    (test,) = yaml.safe_load((project / "models/app/app_unit_tests.yml").read_text())["unit_tests"]
    rows = list(csv.DictReader(test["expect"]["rows"].splitlines()))
    for row, probes in zip(rows, probe_rows(card), strict=True):
        wanted = expected_columns(card, probes)
        assert all(row[name] == str(value) for name, value in wanted.items() if name != "probability")


def test_probes_reach_every_bin_of_a_derived_feature():
    card = derived_card()
    (batch,) = probe_batches(card, OutputColumns(points=True))
    for feature in card.features[:3]:
        assert {row[f"points_{feature.name}"] for row in batch.results} == {bin.points for bin in feature.bins}


def test_probes_take_each_branch_of_a_formula():
    formula = Formula("CASE WHEN housing = 'own' THEN 'safe' ELSE 'other' END", {"housing": "text"})
    card = card_of(category_feature("kind", {"safe": 5, "other": -5}, formula=formula))
    (batch,) = probe_batches(card, OutputColumns())
    assert {row["score"] for row in batch.results} == {495, 505}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--name", "my card"], "--name takes"),
        (["--name", "../up"], "--name takes"),
        (["--name", "a" * 40], "39 at most"),
        (["--name", "generic"], "meaning of its own"),
        (["--ref", "app_scores"], "would read itself"),
        (["--ref", "ref('x')"], "bare name"),
        (["--source", "bank.loans"], "either --ref"),
        (["--outcomes", "a.b.c"], "SOURCE.TABLE"),
        (["--materialize", "log", "--key", ""], "needs --key"),
        (["--materialize", "log", "--keep", 'a"b'], "double quote"),
        (["--materialize", "incremental", "--keep", "row_digest"], "--prefix"),
        (["--keep", "score"], "--prefix"),
        (["--adapters", "bigquery"], "duckdb, postgres, snowflake"),
        (["--max-psi", "nan"], "--max-psi"),
        (["--project", "nowhere"], "no dbt_project.yml"),
    ],
)
def test_a_wrong_call_is_refused_and_writes_nothing(project, arguments, message):
    assert message in refusal(*COMMAND, *arguments)
    assert not (project / "models").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: [", "is damaged"),
        ("", "no name"),
        ("name: x\nmodel-paths: models", "list of folders"),
        ("name: x\nmodel-paths: [\"{{ env_var('M') }}\"]", "no Jinja"),
        ("name: x\ntest-paths: [card.json]", "Cannot change"),
    ],
)
def test_a_faulty_project_is_explained(project, text, message):
    (project / "dbt_project.yml").write_text(text)
    before = contents(project)
    assert message in refusal(*COMMAND)
    assert contents(project) == before


def test_the_example_is_current(monkeypatch):
    """If not, run the command in its README."""
    monkeypatch.chdir(EXAMPLES / "dbt")
    readme = (EXAMPLES / "dbt/README.md").read_text()
    (command,) = [line.split() for line in readme.splitlines() if line.startswith("sqlscore dbt")]
    run(*command[1:], "--check")
