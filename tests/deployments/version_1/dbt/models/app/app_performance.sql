-- Written by sqlscore for app as app_performance.sql, checksum 963cfce6c465.
-- sqlscore card b6e9470353bb. Generated: change the card, not this statement.
-- Scores run from 490 to 510, and higher is safer. 600 means good odds of 50:1, which double every 20 points.
{{ config(materialized='table') }}
{%- set upstream = ref('applications') %}
{%- set outcomes = source('bank', 'results') %}
-- depends_on: {{ ref('app_scores') }}

{%- if target.type == 'duckdb' %}
WITH "sqlscore_inputs" AS (
  SELECT
    CAST(DATE_TRUNC('week', CAST(CAST("applied" AS DATE) AS TIMESTAMP)) AS DATE) AS "group",
    CAST("age" AS DOUBLE) AS "input_age",
    CAST("applied" AS DATE) <= CAST(CAST('2022-01-01' AS DATE) - INTERVAL '18' MONTH AS DATE) AS "mature",
    "id" AS "key"
  FROM {{ upstream }}
), "sqlscore_outcomes" AS (
  SELECT
    "k" AS "outcome_key",
    MAX("b") + CAST(CASE
      WHEN COUNT(*) > 1 THEN 'sqlscore: The outcomes have a duplicate key in id, and each row may have only one outcome.'
      ELSE '0'
    END AS INT) AS "bad"
  FROM (
    SELECT
      "id" AS "k",
      CASE
        WHEN CAST("bad" AS DOUBLE) IS NULL OR ISNAN(CAST("bad" AS DOUBLE)) THEN NULL
        WHEN CAST("bad" AS DOUBLE) = 0 THEN 0
        WHEN CAST("bad" AS DOUBLE) = 1 THEN 1
      END AS "b"
    FROM {{ outcomes }}
    WHERE
      NOT "id" IS NULL
  ) AS "rows"
  GROUP BY
    "k"
), "sqlscore_joined" AS (
  SELECT
    *
  FROM "sqlscore_inputs"
  LEFT JOIN "sqlscore_outcomes"
    ON "key" = "outcome_key"
), "sqlscore_points" AS (
  SELECT
    *,
    CASE WHEN "input_age" IS NULL OR ISNAN("input_age") THEN 0 WHEN "input_age" < 30 THEN -10 ELSE 10 END AS "points_age"
  FROM "sqlscore_joined"
), "sqlscore_score" AS (
  SELECT
    *,
    500
      + "points_age" AS "score"
  FROM "sqlscore_points"
), "sqlscore_counts" AS (
  SELECT
    "group" AS "segment",
    "score",
    COALESCE(CAST(COUNT(*) AS DOUBLE), 0) AS "rows",
    COALESCE(CAST(SUM(1 - CASE WHEN "mature" THEN "bad" END) AS DOUBLE), 0) AS "goods",
    COALESCE(CAST(SUM(CASE WHEN "mature" THEN "bad" END) AS DOUBLE), 0) AS "bads"
  FROM "sqlscore_score"
  GROUP BY
    "group",
    "score"
), "sqlscore_scopes" AS (
  SELECT
    *
  FROM (VALUES
    (0),
    (1)) AS "constants"("is_overall")
), "sqlscore_scoped" AS (
  SELECT
    "is_overall",
    CASE WHEN "is_overall" = 0 THEN "segment" END AS "segment",
    "score",
    SUM("rows") AS "rows",
    SUM("goods") AS "goods",
    SUM("bads") AS "bads"
  FROM "sqlscore_counts"
  CROSS JOIN "sqlscore_scopes"
  WHERE
    NOT "score" IS NULL
  GROUP BY
    1,
    2,
    3
), "sqlscore_ranked" AS (
  SELECT
    *,
    CASE WHEN "score" >= 500 THEN 1 ELSE 0 END AS "passes",
    SUM("goods") OVER (PARTITION BY "is_overall", "segment" ORDER BY "score") AS "goods_so_far",
    SUM("bads") OVER (PARTITION BY "is_overall", "segment" ORDER BY "score") AS "bads_so_far",
    NULLIF(SUM("goods") OVER (PARTITION BY "is_overall", "segment"), 0) AS "all_goods",
    NULLIF(SUM("bads") OVER (PARTITION BY "is_overall", "segment"), 0) AS "all_bads"
  FROM "sqlscore_scoped"
), "sqlscore_figures" AS (
  SELECT
    "is_overall",
    "segment",
    SUM("rows") AS "rows",
    SUM("goods") AS "goods",
    SUM("bads") AS "bads",
    SUM("goods" / "all_goods" * (
      "bads_so_far" - "bads" / 2
    ) / "all_bads") AS "auc",
    MAX(ABS("bads_so_far" / "all_bads" - "goods_so_far" / "all_goods")) AS "ks",
    SUM("passes" * "rows") AS "approved",
    SUM("passes" * "bads") AS "approved_bads",
    SUM("passes" * (
      "goods" + "bads"
    )) AS "approved_known"
  FROM "sqlscore_ranked"
  GROUP BY
    "is_overall",
    "segment"
), "sqlscore_beside_overall" AS (
  SELECT
    *,
    MAX(CASE WHEN "is_overall" = 1 THEN "auc" END) OVER () AS "overall_auc",
    MAX(CASE WHEN "is_overall" = 1 THEN "ks" END) OVER () AS "overall_ks"
  FROM "sqlscore_figures"
)
SELECT
  "segment" AS "period",
  "rows",
  "goods",
  "bads",
  "bads" / NULLIF("goods" + "bads", 0) AS "bad_rate",
  "auc",
  2 * "auc" - 1 AS "gini",
  "ks",
  "overall_auc",
  2 * "overall_auc" - 1 AS "overall_gini",
  "overall_ks",
  CAST(NULL AS DOUBLE) AS "baseline_auc",
  2 * CAST(NULL AS DOUBLE) - 1 AS "baseline_gini",
  CAST(NULL AS DOUBLE) AS "baseline_ks",
  "approved" / NULLIF("rows", 0) AS "approval_rate",
  "approved_bads" / NULLIF("approved_known", 0) AS "approved_bad_rate"
FROM "sqlscore_beside_overall"
WHERE
  "is_overall" = 0
ORDER BY
  "segment"

{%- elif target.type == 'postgres' %}
WITH "sqlscore_inputs" AS (
  SELECT
    CAST(DATE_TRUNC('week', CAST(CAST("applied" AS DATE) AS TIMESTAMP)) AS DATE) AS "group",
    UNNEST(ARRAY[CAST("age" AS DOUBLE PRECISION)]) AS "input_age",
    CAST("applied" AS DATE) <= CAST(CAST('2022-01-01' AS DATE) - INTERVAL '18 MONTH' AS DATE) AS "mature",
    "id" AS "key"
  FROM {{ upstream }}
), "sqlscore_outcomes" AS (
  SELECT
    "k" AS "outcome_key",
    MAX("b") + CAST(CASE
      WHEN COUNT(*) > 1 THEN 'sqlscore: The outcomes have a duplicate key in id, and each row may have only one outcome.'
      ELSE '0'
    END AS INT) AS "bad"
  FROM (
    SELECT
      "id" AS "k",
      CASE
        WHEN CAST("bad" AS DOUBLE PRECISION) = 0 THEN 0
        WHEN CAST("bad" AS DOUBLE PRECISION) = 1 THEN 1
        WHEN CAST("bad" AS DOUBLE PRECISION) IS NULL OR CAST("bad" AS DOUBLE PRECISION) = CAST('NaN' AS DOUBLE PRECISION) THEN NULL
      END AS "b"
    FROM {{ outcomes }}
    WHERE
      NOT "id" IS NULL
  ) AS "rows"
  GROUP BY
    "k"
), "sqlscore_joined" AS (
  SELECT
    *
  FROM "sqlscore_inputs"
  LEFT JOIN "sqlscore_outcomes"
    ON "key" = "outcome_key"
), "sqlscore_points" AS (
  SELECT
    *,
    CASE
      WHEN "input_age" < 30 THEN -10
      WHEN "input_age" IS NULL OR "input_age" = CAST('NaN' AS DOUBLE PRECISION) THEN 0
      ELSE 10
    END AS "points_age"
  FROM "sqlscore_joined"
), "sqlscore_score" AS (
  SELECT
    "group",
    "mature",
    "bad",
    UNNEST(ARRAY[500
      + "points_age"]) AS "score"
  FROM "sqlscore_points"
), "sqlscore_counts" AS (
  SELECT
    "group" AS "segment",
    "score",
    COALESCE(CAST(COUNT(*) AS DOUBLE PRECISION), 0) AS "rows",
    COALESCE(CAST(SUM(1 - CASE WHEN "mature" THEN "bad" END) AS DOUBLE PRECISION), 0) AS "goods",
    COALESCE(CAST(SUM(CASE WHEN "mature" THEN "bad" END) AS DOUBLE PRECISION), 0) AS "bads"
  FROM "sqlscore_score"
  GROUP BY
    "group",
    "score"
), "sqlscore_scopes" AS (
  SELECT
    *
  FROM (VALUES
    (0),
    (1)) AS "constants"("is_overall")
), "sqlscore_scoped" AS (
  SELECT
    "is_overall",
    CASE WHEN "is_overall" = 0 THEN "segment" END AS "segment",
    "score",
    SUM("rows") AS "rows",
    SUM("goods") AS "goods",
    SUM("bads") AS "bads"
  FROM "sqlscore_counts"
  CROSS JOIN "sqlscore_scopes"
  WHERE
    NOT "score" IS NULL
  GROUP BY
    1,
    2,
    3
), "sqlscore_ranked" AS (
  SELECT
    *,
    CASE WHEN "score" >= 500 THEN 1 ELSE 0 END AS "passes",
    SUM("goods") OVER (PARTITION BY "is_overall", "segment" ORDER BY "score") AS "goods_so_far",
    SUM("bads") OVER (PARTITION BY "is_overall", "segment" ORDER BY "score") AS "bads_so_far",
    NULLIF(SUM("goods") OVER (PARTITION BY "is_overall", "segment"), 0) AS "all_goods",
    NULLIF(SUM("bads") OVER (PARTITION BY "is_overall", "segment"), 0) AS "all_bads"
  FROM "sqlscore_scoped"
), "sqlscore_figures" AS (
  SELECT
    "is_overall",
    "segment",
    SUM("rows") AS "rows",
    SUM("goods") AS "goods",
    SUM("bads") AS "bads",
    SUM("goods" / "all_goods" * (
      "bads_so_far" - "bads" / 2
    ) / "all_bads") AS "auc",
    MAX(ABS("bads_so_far" / "all_bads" - "goods_so_far" / "all_goods")) AS "ks",
    SUM("passes" * "rows") AS "approved",
    SUM("passes" * "bads") AS "approved_bads",
    SUM("passes" * (
      "goods" + "bads"
    )) AS "approved_known"
  FROM "sqlscore_ranked"
  GROUP BY
    "is_overall",
    "segment"
), "sqlscore_beside_overall" AS (
  SELECT
    *,
    MAX(CASE WHEN "is_overall" = 1 THEN "auc" END) OVER () AS "overall_auc",
    MAX(CASE WHEN "is_overall" = 1 THEN "ks" END) OVER () AS "overall_ks"
  FROM "sqlscore_figures"
)
SELECT
  "segment" AS "period",
  "rows",
  "goods",
  "bads",
  "bads" / NULLIF("goods" + "bads", 0) AS "bad_rate",
  "auc",
  2 * "auc" - 1 AS "gini",
  "ks",
  "overall_auc",
  2 * "overall_auc" - 1 AS "overall_gini",
  "overall_ks",
  CAST(NULL AS DOUBLE PRECISION) AS "baseline_auc",
  2 * CAST(NULL AS DOUBLE PRECISION) - 1 AS "baseline_gini",
  CAST(NULL AS DOUBLE PRECISION) AS "baseline_ks",
  "approved" / NULLIF("rows", 0) AS "approval_rate",
  "approved_bads" / NULLIF("approved_known", 0) AS "approved_bad_rate"
FROM "sqlscore_beside_overall"
WHERE
  "is_overall" = 0
ORDER BY
  "segment"

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard app is written for duckdb, postgres, not for the adapter ' ~ target.type) }}
{%- endif %}
