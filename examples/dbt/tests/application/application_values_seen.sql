-- Written by sqlscore for application as application_values_seen.sql, checksum 0211adec3c07.
{{ config(severity='warn', tags=['application']) }}
{%- set upstream = ref('application_drift') %}

{%- if target.type == 'duckdb' %}
SELECT
  *
FROM {{ upstream }}
WHERE
  "unseen_share" > 0.02

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
