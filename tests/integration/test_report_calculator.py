"""The workbook's calculator, recalculated by LibreOffice and compared with `sqlscore score`."""

import math
import subprocess

import openpyxl
import pandas as pd
import pytest
import report_cases
from helpers import card_of, category_feature, number_feature, run, with_fields
from msgspec.structs import replace
from report_cases import HOSTILE, program

import sqlscore
from sqlscore.card.features import Line

FIRST_INPUT = 10


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return tmp_path_factory.mktemp("office")


@pytest.fixture
def calculate(tmp_path, profile):
    """Type each applicant into a copy of the sheet. Saving drops every stored result, so all is calculated anew."""
    office = [program("soffice", "libreoffice"), f"-env:UserInstallation={profile.as_uri()}", "--headless"]

    def recalculated(card, applicants):
        book = openpyxl.load_workbook(sqlscore.report(card, None, tmp_path / "report.xlsx"))
        for number, applicant in enumerate(applicants):
            sheet = book.copy_worksheet(book["Calculator"])
            sheet.title = f"typed {number}"
            for row in range(FIRST_INPUT, FIRST_INPUT + len(card.features)):
                value = applicant.get(sheet.cell(row, 1).value)
                cell = sheet.cell(row, 2, None if pd.isna(value) else value)
                if isinstance(value, str):
                    cell.data_type = "s"
        book.save(tmp_path / "typed.xlsx")
        command = [*office, "--convert-to", "xlsx", "--outdir", tmp_path / "done", tmp_path / "typed.xlsx"]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        done = openpyxl.load_workbook(tmp_path / "done" / "typed.xlsx", data_only=True)
        return pd.DataFrame([results(done[f"typed {number}"], card) for number in range(len(applicants))])

    return recalculated


def results(sheet, card):
    found = {sheet.cell(row, 1).value: sheet.cell(row, 2).value for row in (4, 5, 6)}
    found = {"score": found["Score"], "probability": found.get("Probability of bad"), "decision": found.get("Decision")}
    rows = range(FIRST_INPUT, FIRST_INPUT + len(card.features))
    return found | {f"points_{sheet.cell(row, 1).value}": sheet.cell(row, 3).value for row in rows}


@pytest.fixture
def compare(calculate, tmp_path):
    def check(card, rows):
        card.save(tmp_path / "card.json")
        rows.to_parquet(tmp_path / "rows.parquet", index=False)
        run("score", tmp_path / "card.json", tmp_path / "rows.parquet", "--points", "-o", tmp_path / "scores.parquet")
        wanted, found = pd.read_parquet(tmp_path / "scores.parquet"), calculate(card, rows.to_dict("records"))
        is_continuous = not card.scorecard.is_points_table
        for name in found.columns.intersection(wanted.columns):
            expected = wanted[name].tolist()
            if name == "probability" and card.scale is None:
                assert found[name].isna().all()
            elif name == "probability" or (is_continuous and name != "decision"):
                assert found[name].tolist() == pytest.approx(expected, rel=1e-11), name
            else:
                assert found[name].tolist() == expected, name
        return found

    return check


def padded(**columns):
    return pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in columns.items()}).convert_dtypes()


def test_a_fitted_card_with_a_clamp_and_a_cutoff(compare):
    card, source = report_cases.governed()
    rows = pd.read_csv(source).head(60)
    rows.loc[0, "housing"] = "boat"
    found = compare(card, rows)
    assert set(found["decision"]) == {"approve", "decline", "refer"} and card.scorecard.clamp[1] in set(found["score"])


def test_text_matches_as_in_sql(compare):
    known = ["own", "Rent", "a*", "a?c", "~x", "a.c", "École", "éa", "two  spaces", "07", "7", "missing", "租赁", "😀"]
    known += ['say "no"', "x" * 300, "true", "straße", *HOSTILE]
    typed = [
        *known,
        "OWN",
        " own\t",
        "\xa0rent\n",
        "abc",
        "a",
        "*",
        "?",
        "x",
        "ÉCOLE",
        "école",
        "ÉA",
        "éA",
        "two spaces",
    ]
    typed += ["two\xa0 spaces", "two\t\tspaces", "7.0", "", "  ", "\t", None, " 😀 ", "x" * 301, "STRASSE", "2", "ｏwn"]
    points = {value: place + 1 for place, value in enumerate(known)}
    features = (
        category_feature("folded", points, missing=-50, unseen=-70),
        category_feature("exact", points | {"OWN": 90, " own\t": 91}, missing=-51, unseen=-71, exact=True),
    )
    compare(card_of(*features), padded(folded=typed, exact=typed))


def test_numbers_special_codes_and_flags_match_as_in_sql(compare):
    features = (
        number_feature("x", [-1, 0.304, 1e6], [1, 2, 3, 4], missing=-9, special={0: 20, -999: 30, 0.5: 40}),
        number_feature("long", [0.1 + 0.2, 2 / 3], [1, 2, 3]),
        number_feature("flat", [], [7], missing=-7),
        category_feature("code", {(10, 20): 5, 30: 6}, missing=-1, unseen=-2, type="number"),
        category_feature("flag", {True: 8, False: -8}, missing=3, type="boolean"),
    )
    rows = padded(
        x=[0, -999, 0.5, 0.3, 0.303, 0.304, 0.3039999999, -1, -1.0000001, 1e6, 999999.99, 1e300, -1e300, None],
        long=[0.3, 0.300000000001, 0.666666666666, 0.666666666667, 0],
        flat=[0, 5],
        code=[10, 15, 20, 30, 0],
        flag=[True, False],
    )
    compare(card_of(*features, cutoff=520), rows)


def test_an_imported_card_with_fractions_closed_ranges_and_a_derived_feature(compare):
    card, rows = report_cases.imported()
    rows = rows.head(25).assign(age=[24, 25, 26, 39, 40] * 5)
    compare(card, rows.assign(used=rows["utilisation"] * 100))


@pytest.mark.parametrize("input", ["probability", "margin"])
def test_a_line(compare, input):
    card, _ = report_cases.calibrated()
    card = with_fields(card, features=(replace(card.features[0], line=Line(input, -28.8539)),))
    values = [0, 1e-15, 0.003, 0.05, 0.31, 0.999, 1, math.nan] + [-30, -2.5, 30] * (input == "margin")
    compare(card, pd.DataFrame({"pd": values}))


def test_numbers_typed_as_text_are_read_and_nonsense_gets_no_score(calculate):
    x = number_feature("x", [1], [1, 2], missing=-9, special={0: 20})
    card = card_of(x, category_feature("flag", {True: 100, False: 200}, type="boolean"))
    typed = [{"x": text} for text in ("0", " 5 ", "NaN", "inf", "-inf", "five", "1,5", "1/2")]
    found = calculate(card, [*typed, {"x": 5, "flag": "Yes"}, {"x": 5, "flag": 0}, {"x": 5, "flag": "maybe"}])
    refused = "Check the values"
    assert found["score"].tolist() == [520, 502, 491, 502, 501, refused, refused, refused, 602, 702, refused]


def test_the_results_stored_for_viewers_are_those_of_the_formulas(calculate, tmp_path):
    card, _ = report_cases.governed()
    (found,) = calculate(card, [{}]).to_dict("records")
    stored = results(openpyxl.load_workbook(tmp_path / "report.xlsx", data_only=True)["Calculator"], card)
    assert stored == pytest.approx(found)


def test_words_among_numbers_match_as_in_sql(compare, calculate):
    x = number_feature("x", [1], [1, 2], missing=-9, special={0: 20, "New": 30, "n*": 40, "-": 50}, plausible=(-5, 9))
    card = card_of(x, cutoff=500)
    compare(card, padded(x=["New", " nEW\t", "n*", "-", "0", "0.5", "7", "10", "NA", None]))
    found = calculate(card, [{"x": value} for value in (0, 3, "Old", "no")])
    assert found["score"].tolist() == [520, 502, "Check the values", "Check the values"]
