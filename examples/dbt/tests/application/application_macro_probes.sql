-- Written by sqlscore for application as application_macro_probes.sql, checksum c8e4990337fb.
{{ config(severity='error', tags=['application']) }}

SELECT
  *
FROM (
  SELECT
    "n",
    {{ application_score(columns={'age': '"c0"', 'income': '"c1"', 'utilisation': '"c2"', 'months_on_file': '"c3"', 'late_payments': '"c4"', 'housing': '"c5"', 'purpose': '"c6"'}) }} AS "score"
  FROM (
    SELECT
      "n",
      CAST(CAST("c0" AS TEXT) AS DOUBLE PRECISION) AS "c0",
      CAST(CAST("c1" AS TEXT) AS DOUBLE PRECISION) AS "c1",
      CAST(CAST("c2" AS TEXT) AS DOUBLE PRECISION) AS "c2",
      CAST(CAST("c3" AS TEXT) AS DOUBLE PRECISION) AS "c3",
      CAST(CAST("c4" AS TEXT) AS DOUBLE PRECISION) AS "c4",
      CAST(CAST("c5" AS TEXT) AS TEXT) AS "c5",
      CAST(CAST("c6" AS TEXT) AS TEXT) AS "c6"
    FROM (
      SELECT 0 AS "n", NULL AS "c0", 'NaN' AS "c1", '0' AS "c2", '-2e-300' AS "c3", '2e-300' AS "c4", ' with parents' || CHR(9) || ' ' AS "c5", 'holiday' AS "c6"
      UNION ALL SELECT 1, 'NaN', '0', '-2e-300', '2e-300', '0.9999999999999999', 'rent', 'HOLIDAY'
      UNION ALL SELECT 2, '0', '-2e-300', '2e-300', '19.999999999999996', '-inf', 'RENT', ' holiday' || CHR(9) || ' '
      UNION ALL SELECT 3, '-2e-300', '2e-300', '0.24949999999999997', '-9.000000000000002', '1', ' rent' || CHR(9) || ' ', 'debt consolidation'
      UNION ALL SELECT 4, '2e-300', '15999.999999999998', '-inf', '-8.999999999999998', '1.0000000000000002', 'mortgage', 'DEBT CONSOLIDATION'
      UNION ALL SELECT 5, '18.999999999999996', '-inf', '0.2495', '-inf', '1.9999999999999998', 'MORTGAGE', ' debt consolidation' || CHR(9) || ' '
      UNION ALL SELECT 6, '-inf', '16000', '0.24950000000000003', '20', '2', ' mortgage' || CHR(9) || ' ', 'car'
      UNION ALL SELECT 7, '19', '16000.000000000002', '0.32949999999999996', '20.000000000000004', '2.0000000000000004', 'own', 'CAR'
      UNION ALL SELECT 8, '19.000000000000004', '22999.999999999996', '0.3295', '33.99999999999999', '2.9999999999999996', 'OWN', ' car' || CHR(9) || ' '
      UNION ALL SELECT 9, '21.999999999999996', '23000', '0.32950000000000007', '34', '3', ' own' || CHR(9) || ' ', 'home improvement'
      UNION ALL SELECT 10, '22', '23000.000000000004', '0.5494999999999999', '34.00000000000001', '3.0000000000000004', 'a value never seen ☃', 'HOME IMPROVEMENT'
      UNION ALL SELECT 11, '22.000000000000004', '27999.999999999996', '0.5495', '37.99999999999999', 'inf', 'with parents?', ' home improvement' || CHR(9) || ' '
      UNION ALL SELECT 12, '24.999999999999996', '28000', '0.5495000000000001', '38', NULL, 'rent?', 'a value never seen ☃'
      UNION ALL SELECT 13, '25', '28000.000000000004', '0.6394999999999998', '38.00000000000001', 'NaN', 'mortgage?', 'business?'
      UNION ALL SELECT 14, '25.000000000000004', '30999.999999999996', '0.6395', '44.99999999999999', '0', 'own?', 'holiday?'
      UNION ALL SELECT 15, '26.999999999999996', '31000', '0.6395000000000001', '45', '-2e-300', NULL, 'debt consolidation?'
      UNION ALL SELECT 16, '27', '31000.000000000004', '0.7194999999999999', '45.00000000000001', '2e-300', '', 'car?'
      UNION ALL SELECT 17, '27.000000000000004', '32999.99999999999', '0.7195', '61.99999999999999', '0.9999999999999999', ' ' || CHR(9), 'home improvement?'
      UNION ALL SELECT 18, '29.999999999999996', '33000', '0.7195000000000001', '62', '-inf', 'with parents', NULL
      UNION ALL SELECT 19, '30', '33000.00000000001', '0.8994999999999999', '62.00000000000001', '1', 'WITH PARENTS', ''
      UNION ALL SELECT 20, '30.000000000000004', '40999.99999999999', '0.8995', '67.99999999999999', '1.0000000000000002', ' with parents' || CHR(9) || ' ', ' ' || CHR(9)
      UNION ALL SELECT 21, '38.99999999999999', '41000', '0.8995000000000001', '68', '1.9999999999999998', 'rent', 'business'
      UNION ALL SELECT 22, '39', '41000.00000000001', 'inf', '68.00000000000001', '2', 'RENT', 'BUSINESS'
      UNION ALL SELECT 23, '39.00000000000001', '56999.99999999999', NULL, '72.99999999999999', '2.0000000000000004', ' rent' || CHR(9) || ' ', ' business' || CHR(9) || ' '
      UNION ALL SELECT 24, '41.99999999999999', '57000', 'NaN', '73', '2.9999999999999996', 'mortgage', 'holiday'
      UNION ALL SELECT 25, '42', '57000.00000000001', '0', '73.00000000000001', '3', 'MORTGAGE', 'HOLIDAY'
      UNION ALL SELECT 26, '42.00000000000001', 'inf', '-2e-300', '109.99999999999999', '3.0000000000000004', ' mortgage' || CHR(9) || ' ', ' holiday' || CHR(9) || ' '
      UNION ALL SELECT 27, '51.99999999999999', NULL, '2e-300', '110', 'inf', 'own', 'debt consolidation'
      UNION ALL SELECT 28, '52', 'NaN', '0.24949999999999997', '110.00000000000001', NULL, 'OWN', 'DEBT CONSOLIDATION'
      UNION ALL SELECT 29, '52.00000000000001', '0', '-inf', 'inf', 'NaN', ' own' || CHR(9) || ' ', ' debt consolidation' || CHR(9) || ' '
      UNION ALL SELECT 30, 'inf', '-2e-300', '0.2495', '-9', '0', 'a value never seen ☃', 'car'
      UNION ALL SELECT 31, NULL, '2e-300', '0.24950000000000003', NULL, '-2e-300', 'with parents?', 'CAR'
      UNION ALL SELECT 32, 'NaN', '15999.999999999998', '0.32949999999999996', 'NaN', '2e-300', 'rent?', ' car' || CHR(9) || ' '
      UNION ALL SELECT 33, '0', '-inf', '0.3295', '0', '0.9999999999999999', 'mortgage?', 'home improvement'
    ) AS "texts"
  ) AS "probes"
) AS "rows"
WHERE
  "score" IS NULL
  OR CAST("score" AS DOUBLE PRECISION) <> CAST(SPLIT_PART(
    '534 528 494 483 490 484 494 507 499 492 493 486 518 522 526 531 535 530 526 516 511 510 512 528 556 560 560 559 599 587 553 548 548 497',
    ' ',
    "n" + 1
  ) AS DOUBLE PRECISION)
