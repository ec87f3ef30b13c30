-- Written by sqlscore for application as application_score.sql, checksum d5a95bcb4f8d.
-- sqlscore card ac3d64f69cca. Generated: change the card, not this statement.
-- Scores run from 408 to 639, and higher is safer. 600 means good odds of 50:1, which double every 20 points.
{% macro application_score(alias=none, columns={}) %}
{%- set names = ['age', 'income', 'utilisation', 'months_on_file', 'late_payments', 'housing', 'purpose'] %}
{%- if target.type == 'duckdb' %}
{%- set inputs = application_inputs(names, ['"age"', '"income"', '"utilisation"', '"months_on_file"', '"late_payments"', '"housing"', '"purpose"'], alias, columns) -%}
(544 + CASE
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) IS NULL OR ISNAN(CAST({{ inputs['age'] }} AS DOUBLE)) THEN 0
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 19 THEN -34
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 22 THEN -30
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 25 THEN -16
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 27 THEN -12
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 30 THEN -8
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 39 THEN -3
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 42 THEN 6
  WHEN CAST({{ inputs['age'] }} AS DOUBLE) < 52 THEN 8
  ELSE 17
END + CASE
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) IS NULL OR ISNAN(CAST({{ inputs['income'] }} AS DOUBLE)) THEN -7
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 16000 THEN -19
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 23000 THEN -12
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 28000 THEN -9
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 31000 THEN -3
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 33000 THEN -2
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 41000 THEN 1
  WHEN CAST({{ inputs['income'] }} AS DOUBLE) < 57000 THEN 6
  ELSE 16
END + CASE
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) IS NULL OR ISNAN(CAST({{ inputs['utilisation'] }} AS DOUBLE)) THEN 0
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.2495e0 THEN 18
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.3295e0 THEN 12
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.5495e0 THEN 4
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.6395e0 THEN -3
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.7195e0 THEN -6
  WHEN CAST({{ inputs['utilisation'] }} AS DOUBLE) < 0.8995e0 THEN -11
  ELSE -16
END + CASE
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) IS NULL
  OR ISNAN(CAST({{ inputs['months_on_file'] }} AS DOUBLE)) THEN 0
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) = -9 THEN -12
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 20 THEN -13
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 34 THEN -9
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 38 THEN -7
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 45 THEN -4
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 62 THEN 0
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 68 THEN 2
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 73 THEN 4
  WHEN CAST({{ inputs['months_on_file'] }} AS DOUBLE) < 110 THEN 7
  ELSE 16
END + CASE
  WHEN CAST({{ inputs['late_payments'] }} AS DOUBLE) IS NULL
  OR ISNAN(CAST({{ inputs['late_payments'] }} AS DOUBLE)) THEN 0
  WHEN CAST({{ inputs['late_payments'] }} AS DOUBLE) < 1 THEN 7
  WHEN CAST({{ inputs['late_payments'] }} AS DOUBLE) < 2 THEN -8
  WHEN CAST({{ inputs['late_payments'] }} AS DOUBLE) < 3 THEN -15
  ELSE -31
END + CASE
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) IS NULL
  OR LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = '' THEN 0
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'with parents' THEN -9
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'rent' THEN -3
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'mortgage' THEN 4
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['housing'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'own' THEN 13
  ELSE 0
END + CASE
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) IS NULL
  OR LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = '' THEN 0
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'business' THEN -14
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'holiday' THEN -6
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'debt consolidation' THEN -2
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'car' THEN 4
  WHEN LOWER(
    TRIM(
      REPLACE(REPLACE(CAST({{ inputs['purpose'] }} AS TEXT), CHR(304), CHR(305)), CHR(160), ' '),
      ' ' || CHR(9) || CHR(10) || CHR(13)
    )
  ) = 'home improvement' THEN 8
  ELSE 0
END)

{%- elif execute %}
{{ exceptions.raise_compiler_error('The scorecard application is written for duckdb, not for the adapter ' ~ target.type) }}
{%- endif %}
{%- endmacro %}
