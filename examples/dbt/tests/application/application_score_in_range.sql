-- Written by sqlscore for application as application_score_in_range.sql, checksum 10d673492eb1.
{{ config(severity='error', tags=['application']) }}
{%- set upstream = ref('application_scores') %}

{%- if target.type == 'duckdb' %}
SELECT
  *
FROM {{ upstream }}
WHERE
  "score" IS NULL OR "score" < 408e0 OR "score" > 639e0

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
