-- Written by sqlscore for application as application_input_types.sql, checksum f91644efdf37.
{{ config(severity='error', tags=['application']) }}
{%- set upstream = ref('stg_applications') %}

{%- if target.type == 'duckdb' %}
SELECT
  *
FROM (
  SELECT
    "input",
    "accepted",
    CASE "place"
      WHEN 0 THEN "type_0"
      WHEN 1 THEN "type_1"
      WHEN 2 THEN "type_2"
      WHEN 3 THEN "type_3"
      WHEN 4 THEN "type_4"
      WHEN 5 THEN "type_5"
      WHEN 6 THEN "type_6"
    END AS "found"
  FROM (
    SELECT
      TYPEOF("age") AS "type_0",
      TYPEOF("income") AS "type_1",
      TYPEOF("utilisation") AS "type_2",
      TYPEOF("months_on_file") AS "type_3",
      TYPEOF("late_payments") AS "type_4",
      TYPEOF("housing") AS "type_5",
      TYPEOF("purpose") AS "type_6"
    FROM {{ upstream }}
    LIMIT 1
  ) AS "rows"
  CROSS JOIN (VALUES
    (0, 'age', 'integer decimal real double'),
    (1, 'income', 'integer decimal real double'),
    (2, 'utilisation', 'integer decimal real double'),
    (3, 'months_on_file', 'integer decimal real double'),
    (4, 'late_payments', 'integer decimal real double'),
    (5, 'housing', 'text'),
    (6, 'purpose', 'text')) AS "inputs"("place", "input", "accepted")
) AS "rows"
WHERE
  NOT CASE
    WHEN "found" LIKE '%[]' THEN "accepted" LIKE '%other%'
    WHEN "found" LIKE '%INT' OR "found" LIKE '%INTEGER' OR "found" LIKE 'NUMBER(%,0)%' THEN "accepted" LIKE '%integer%'
    WHEN "found" LIKE 'DECIMAL(%' OR "found" LIKE 'NUMERIC' OR "found" LIKE 'NUMBER(%' OR "found" LIKE 'DECFLOAT%' THEN "accepted" LIKE '%decimal%'
    WHEN "found" LIKE 'REAL' OR "found" LIKE 'FLOAT' THEN "accepted" LIKE '%real%'
    WHEN "found" LIKE 'DOUBLE%' OR "found" LIKE 'FLOAT[%' THEN "accepted" LIKE '%double%'
    WHEN "found" LIKE 'BOOLEAN%' THEN "accepted" LIKE '%boolean%'
    WHEN "found" LIKE 'DATE' OR "found" LIKE 'DATE[%' OR "found" LIKE 'TIMESTAMP%' THEN "accepted" LIKE '%date%'
    ELSE "accepted" LIKE '%text%'
  END

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
