-- Written by sqlscore for application as application_psi_stable.sql, checksum adfc0199b0cb.
{{ config(severity='warn', tags=['application']) }}
{%- set upstream = ref('application_psi') %}

{%- if target.type == 'duckdb' %}
SELECT
  *
FROM {{ upstream }}
WHERE
  "psi" > 0.2 AND "rows" >= 100

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
