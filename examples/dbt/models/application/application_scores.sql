-- Written by sqlscore for application as application_scores.sql, checksum 0a6b095b4c16.
-- sqlscore card ac3d64f69cca. Generated: change the card, not this statement.
-- Scores run from 408 to 639, and higher is safer. 600 means good odds of 50:1, which double every 20 points.
-- Written with {"options": {"adapters": ["duckdb"], "reasons": 2, "ref": "stg_applications"}, "parts": ["monitoring", "outcomes"], "roles": {"date": "applied_on", "key": "loan_id"}}
{{ config(materialized='view') }}
{%- set upstream = ref('stg_applications') %}

{%- if target.type == 'duckdb' %}
WITH "sqlscore_inputs" AS (
  SELECT
    CAST("age" AS DOUBLE) AS "input_age",
    CAST("income" AS DOUBLE) AS "input_income",
    CAST("utilisation" AS DOUBLE) AS "input_utilisation",
    CAST("months_on_file" AS DOUBLE) AS "input_months_on_file",
    CAST("late_payments" AS DOUBLE) AS "input_late_payments",
    LOWER(
      TRIM(
        REPLACE(REPLACE(CAST("housing" AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
        ' ' || CHR(9) || CHR(10) || CHR(13)
      )
    ) AS "input_housing",
    LOWER(
      TRIM(
        REPLACE(REPLACE(CAST("purpose" AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
        ' ' || CHR(9) || CHR(10) || CHR(13)
      )
    ) AS "input_purpose",
    "loan_id",
    "applied_on",
    "age",
    "income",
    "utilisation",
    "months_on_file",
    "late_payments",
    "housing",
    "purpose"
  FROM {{ upstream }}
), "sqlscore_points" AS (
  SELECT
    *,
    CASE
      WHEN "input_age" IS NULL OR ISNAN("input_age") THEN 0
      WHEN "input_age" < 19 THEN -34
      WHEN "input_age" < 22 THEN -30
      WHEN "input_age" < 25 THEN -16
      WHEN "input_age" < 27 THEN -12
      WHEN "input_age" < 30 THEN -8
      WHEN "input_age" < 39 THEN -3
      WHEN "input_age" < 42 THEN 6
      WHEN "input_age" < 52 THEN 8
      ELSE 17
    END AS "points_age",
    CASE
      WHEN "input_income" IS NULL OR ISNAN("input_income") THEN -7
      WHEN "input_income" < 16000 THEN -19
      WHEN "input_income" < 23000 THEN -12
      WHEN "input_income" < 28000 THEN -9
      WHEN "input_income" < 31000 THEN -3
      WHEN "input_income" < 33000 THEN -2
      WHEN "input_income" < 41000 THEN 1
      WHEN "input_income" < 57000 THEN 6
      ELSE 16
    END AS "points_income",
    CASE
      WHEN "input_utilisation" IS NULL OR ISNAN("input_utilisation") THEN 0
      WHEN "input_utilisation" < 0.2495e0 THEN 18
      WHEN "input_utilisation" < 0.3295e0 THEN 12
      WHEN "input_utilisation" < 0.5495e0 THEN 4
      WHEN "input_utilisation" < 0.6395e0 THEN -3
      WHEN "input_utilisation" < 0.7195e0 THEN -6
      WHEN "input_utilisation" < 0.8995e0 THEN -11
      ELSE -16
    END AS "points_utilisation",
    CASE
      WHEN "input_months_on_file" IS NULL OR ISNAN("input_months_on_file") THEN 0
      WHEN "input_months_on_file" = -9 THEN -12
      WHEN "input_months_on_file" < 20 THEN -13
      WHEN "input_months_on_file" < 34 THEN -9
      WHEN "input_months_on_file" < 38 THEN -7
      WHEN "input_months_on_file" < 45 THEN -4
      WHEN "input_months_on_file" < 62 THEN 0
      WHEN "input_months_on_file" < 68 THEN 2
      WHEN "input_months_on_file" < 73 THEN 4
      WHEN "input_months_on_file" < 110 THEN 7
      ELSE 16
    END AS "points_months_on_file",
    CASE
      WHEN "input_late_payments" IS NULL OR ISNAN("input_late_payments") THEN 0
      WHEN "input_late_payments" < 1 THEN 7
      WHEN "input_late_payments" < 2 THEN -8
      WHEN "input_late_payments" < 3 THEN -15
      ELSE -31
    END AS "points_late_payments",
    CASE
      WHEN "input_housing" IS NULL OR "input_housing" = '' THEN 0
      WHEN "input_housing" = 'with parents' THEN -9
      WHEN "input_housing" = 'rent' THEN -3
      WHEN "input_housing" = 'mortgage' THEN 4
      WHEN "input_housing" = 'own' THEN 13
      ELSE 0
    END AS "points_housing",
    CASE
      WHEN "input_purpose" IS NULL OR "input_purpose" = '' THEN 0
      WHEN "input_purpose" = 'business' THEN -14
      WHEN "input_purpose" = 'holiday' THEN -6
      WHEN "input_purpose" = 'debt consolidation' THEN -2
      WHEN "input_purpose" = 'car' THEN 4
      WHEN "input_purpose" = 'home improvement' THEN 8
      ELSE 0
    END AS "points_purpose"
  FROM "sqlscore_inputs"
), "sqlscore_score" AS (
  SELECT
    *,
    544
      + "points_age"
      + "points_income"
      + "points_utilisation"
      + "points_months_on_file"
      + "points_late_payments"
      + "points_housing"
      + "points_purpose" AS "score"
  FROM "sqlscore_points"
), "sqlscore_losses" AS (
  SELECT
    *,
    (
      (
        17 - CAST("points_age" AS BIGINT)
      ) * 7
    ) + 6 AS "loss_age",
    (
      (
        16 - CAST("points_income" AS BIGINT)
      ) * 7
    ) + 5 AS "loss_income",
    (
      (
        18 - CAST("points_utilisation" AS BIGINT)
      ) * 7
    ) + 4 AS "loss_utilisation",
    (
      (
        16 - CAST("points_months_on_file" AS BIGINT)
      ) * 7
    ) + 3 AS "loss_months_on_file",
    (
      (
        7 - CAST("points_late_payments" AS BIGINT)
      ) * 7
    ) + 2 AS "loss_late_payments",
    (
      (
        13 - CAST("points_housing" AS BIGINT)
      ) * 7
    ) + 1 AS "loss_housing",
    (
      (
        8 - CAST("points_purpose" AS BIGINT)
      ) * 7
    ) + 0 AS "loss_purpose"
  FROM "sqlscore_score"
), "sqlscore_rank_1" AS (
  SELECT
    *,
    GREATEST(
      "loss_age",
      "loss_income",
      "loss_utilisation",
      "loss_months_on_file",
      "loss_late_payments",
      "loss_housing",
      "loss_purpose",
      0
    ) AS "rank_1"
  FROM "sqlscore_losses"
), "sqlscore_rank_2" AS (
  SELECT
    *,
    GREATEST(
      CASE WHEN "loss_age" < "rank_1" THEN "loss_age" ELSE 0 END,
      CASE WHEN "loss_income" < "rank_1" THEN "loss_income" ELSE 0 END,
      CASE WHEN "loss_utilisation" < "rank_1" THEN "loss_utilisation" ELSE 0 END,
      CASE WHEN "loss_months_on_file" < "rank_1" THEN "loss_months_on_file" ELSE 0 END,
      CASE WHEN "loss_late_payments" < "rank_1" THEN "loss_late_payments" ELSE 0 END,
      CASE WHEN "loss_housing" < "rank_1" THEN "loss_housing" ELSE 0 END,
      CASE WHEN "loss_purpose" < "rank_1" THEN "loss_purpose" ELSE 0 END,
      0
    ) AS "rank_2"
  FROM "sqlscore_rank_1"
)
SELECT
  "loan_id",
  "applied_on",
  "age",
  "income",
  "utilisation",
  "months_on_file",
  "late_payments",
  "housing",
  "purpose",
  "score",
  1 / (
    1 + EXP((
      CAST("score" AS DOUBLE) - 487.1228762045055e0
    ) / 28.85390081777927e0)
  ) AS "probability",
  CAST(CASE
    WHEN "rank_1" >= 7 THEN CASE "rank_1" % 7
      WHEN 6 THEN 'age'
      WHEN 5 THEN 'income'
      WHEN 4 THEN 'utilisation'
      WHEN 3 THEN 'months_on_file'
      WHEN 2 THEN 'late_payments'
      WHEN 1 THEN 'housing'
      WHEN 0 THEN 'purpose'
    END
  END AS TEXT) AS "reason_1",
  CAST(CASE
    WHEN "rank_2" >= 7 THEN CASE "rank_2" % 7
      WHEN 6 THEN 'age'
      WHEN 5 THEN 'income'
      WHEN 4 THEN 'utilisation'
      WHEN 3 THEN 'months_on_file'
      WHEN 2 THEN 'late_payments'
      WHEN 1 THEN 'housing'
      WHEN 0 THEN 'purpose'
    END
  END AS TEXT) AS "reason_2"
FROM "sqlscore_rank_2"

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
