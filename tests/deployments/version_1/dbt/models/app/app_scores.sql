-- Written by sqlscore for app as app_scores.sql, checksum 78b5714dd678.
-- sqlscore card b6e9470353bb. Generated: change the card, not this statement.
-- Scores run from 490 to 510, and higher is safer. 600 means good odds of 50:1, which double every 20 points.
{{ config(materialized='incremental', incremental_strategy='append', full_refresh=false, on_schema_change='append_new_columns') }}
{%- set upstream = ref('applications') %}

{%- if target.type == 'duckdb' %}
WITH "sqlscore_inputs" AS (
  SELECT
    CAST("age" AS DOUBLE) AS "input_age",
    "id",
    "age",
    "seen_at",
    "rate",
    "x"
  FROM {{ upstream }}
), "sqlscore_points" AS (
  SELECT
    *,
    CASE WHEN "input_age" IS NULL OR ISNAN("input_age") THEN 0 WHEN "input_age" < 30 THEN -10 ELSE 10 END AS "points_age"
  FROM "sqlscore_inputs"
), "sqlscore_score" AS (
  SELECT
    *,
    500
      + "points_age" AS "score"
  FROM "sqlscore_points"
), "sqlscore_losses" AS (
  SELECT
    *,
    (
      (
        10 - CAST("points_age" AS BIGINT)
      ) * 1
    ) + 0 AS "loss_age"
  FROM "sqlscore_score"
), "sqlscore_rank_1" AS (
  SELECT
    *,
    GREATEST("loss_age", 0) AS "rank_1"
  FROM "sqlscore_losses"
), "sqlscore_recorded" AS (
  SELECT
    "id",
    "age",
    "seen_at",
    "rate",
    "x",
    CAST("score" AS DOUBLE) AS "v_score",
    1 / (
      1 + EXP((
        CAST("score" AS DOUBLE) - 487.1228762045055e0
      ) / 28.85390081777927e0)
    ) AS "v_probability",
    CAST(CASE WHEN "score" >= 500 THEN 'approve' ELSE 'decline' END AS TEXT) AS "v_decision",
    CAST(CASE WHEN "rank_1" >= 1 THEN CASE "rank_1" % 1 WHEN 0 THEN 'age' END END AS TEXT) AS "v_reason_1",
    CAST('b6e9470353bb' AS TEXT) AS "v_card_fingerprint",
    CURRENT_TIMESTAMP AS "v_scored_at",
    MD5(
      CONCAT(
        COALESCE(MD5(CAST("id" AS TEXT)), '-'),
        COALESCE(MD5(CAST("age" AS TEXT)), '-'),
        COALESCE(MD5(CAST("seen_at" AS TEXT)), '-'),
        COALESCE(MD5(CAST("rate" AS TEXT)), '-'),
        COALESCE(MD5(CAST("x" AS TEXT)), '-'),
        COALESCE(MD5(CAST("score" AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST(CASE WHEN "score" >= 500 THEN 'approve' ELSE 'decline' END AS TEXT) AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST(CASE WHEN "rank_1" >= 1 THEN CASE "rank_1" % 1 WHEN 0 THEN 'age' END END AS TEXT) AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST('b6e9470353bb' AS TEXT) AS TEXT)), '-')
      )
    ) AS "v_row_digest"
  FROM "sqlscore_rank_1"
)
SELECT
  *
FROM "sqlscore_recorded"
{%- if is_incremental() %}
{%- do app_check_record(this, 'v_row_digest') %}
WHERE NOT EXISTS(
  SELECT
    1 AS "value_0"
  FROM (
    SELECT
      "v_row_digest" AS "known",
      "v_scored_at" = MAX("v_scored_at") OVER (PARTITION BY "id") AS "is_latest"
    FROM {{ this }}
  ) AS "rows"
  WHERE
    "rows"."is_latest" AND "rows"."known" = "sqlscore_recorded"."v_row_digest"
)
{%- endif %}

{%- elif target.type == 'postgres' %}
WITH "sqlscore_inputs" AS (
  SELECT
    UNNEST(ARRAY[CAST("age" AS DOUBLE PRECISION)]) AS "input_age",
    "id",
    "age",
    "seen_at",
    "rate",
    "x"
  FROM {{ upstream }}
), "sqlscore_points" AS (
  SELECT
    "id",
    "age",
    "seen_at",
    "rate",
    "x",
    UNNEST(
      ARRAY[
        CASE
          WHEN "input_age" < 30 THEN -10
          WHEN "input_age" IS NULL OR "input_age" = CAST('NaN' AS DOUBLE PRECISION) THEN 0
          ELSE 10
        END
      ]
    ) AS "points_age"
  FROM "sqlscore_inputs"
), "sqlscore_score" AS (
  SELECT
    *,
    500
      + "points_age" AS "score"
  FROM "sqlscore_points"
), "sqlscore_losses" AS (
  SELECT
    "id",
    "age",
    "seen_at",
    "rate",
    "x",
    "score",
    UNNEST(ARRAY[(
        (
          10 - CAST("points_age" AS BIGINT)
        ) * 1
    ) + 0]) AS "loss_age"
  FROM "sqlscore_score"
), "sqlscore_rank_1" AS (
  SELECT
    "id",
    "age",
    "seen_at",
    "rate",
    "x",
    "score",
    UNNEST(ARRAY[GREATEST("loss_age", 0)]) AS "rank_1"
  FROM "sqlscore_losses"
), "sqlscore_recorded" AS (
  SELECT
    "id",
    "age",
    "seen_at",
    "rate",
    "x",
    CAST("score" AS DOUBLE PRECISION) AS "v_score",
    1 / (
      1 + EXP((
        CAST("score" AS DOUBLE PRECISION) - 487.1228762045055
      ) / 28.85390081777927)
    ) AS "v_probability",
    CAST(CASE WHEN "score" >= 500 THEN 'approve' ELSE 'decline' END AS TEXT) AS "v_decision",
    CAST(CASE WHEN "rank_1" >= 1 THEN CASE "rank_1" % 1 WHEN 0 THEN 'age' END END AS TEXT) AS "v_reason_1",
    CAST('b6e9470353bb' AS TEXT) AS "v_card_fingerprint",
    CURRENT_TIMESTAMP AS "v_scored_at",
    MD5(
      CONCAT(
        COALESCE(MD5(CAST("id" AS TEXT)), '-'),
        COALESCE(MD5(CAST("age" AS TEXT)), '-'),
        COALESCE(MD5(CAST("seen_at" AS TEXT)), '-'),
        COALESCE(MD5(CAST("rate" AS TEXT)), '-'),
        COALESCE(MD5(CAST("x" AS TEXT)), '-'),
        COALESCE(MD5(CAST("score" AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST(CASE WHEN "score" >= 500 THEN 'approve' ELSE 'decline' END AS TEXT) AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST(CASE WHEN "rank_1" >= 1 THEN CASE "rank_1" % 1 WHEN 0 THEN 'age' END END AS TEXT) AS TEXT)), '-'),
        COALESCE(MD5(CAST(CAST('b6e9470353bb' AS TEXT) AS TEXT)), '-')
      )
    ) AS "v_row_digest"
  FROM "sqlscore_rank_1"
)
SELECT
  *
FROM "sqlscore_recorded"
{%- if is_incremental() %}
{%- do app_check_record(this, 'v_row_digest') %}
WHERE NOT EXISTS(
  SELECT
    1 AS "value_0"
  FROM (
    SELECT
      "v_row_digest" AS "known",
      "v_scored_at" = MAX("v_scored_at") OVER (PARTITION BY "id") AS "is_latest"
    FROM {{ this }}
  ) AS "rows"
  WHERE
    "rows"."is_latest" AND "rows"."known" = "sqlscore_recorded"."v_row_digest"
)
{%- endif %}

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard app is written for duckdb, postgres, not for the adapter ' ~ target.type) }}
{%- endif %}
