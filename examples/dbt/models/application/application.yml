# Written by sqlscore for application as application.yml, checksum fdb0ddc55cc7.
version: 2
models:
  - name: application_scores
    description: |
      One row for each upstream row, with its score.

      Card `ac3d64f69cca`. Scores run from 408 to 639, and higher is safer. 600 means good odds of 50:1, which double every 20 points.

      | Feature | Bin | Points |
      | --- | --- | ---: |
      | Base points |  | 544 |
      | age | (-inf, 19) | -34 |
      |  | [19, 22) | -30 |
      |  | [22, 25) | -16 |
      |  | [25, 27) | -12 |
      |  | [27, 30) | -8 |
      |  | [30, 39) | -3 |
      |  | [39, 42) | 6 |
      |  | [42, 52) | 8 |
      |  | [52, inf) | 17 |
      |  | (missing) | 0 |
      | income | (-inf, 16000) | -19 |
      |  | [16000, 23000) | -12 |
      |  | [23000, 28000) | -9 |
      |  | [28000, 31000) | -3 |
      |  | [31000, 33000) | -2 |
      |  | [33000, 41000) | 1 |
      |  | [41000, 57000) | 6 |
      |  | [57000, inf) | 16 |
      |  | (missing) | -7 |
      | utilisation | (-inf, 0.2495) | 18 |
      |  | [0.2495, 0.3295) | 12 |
      |  | [0.3295, 0.5495) | 4 |
      |  | [0.5495, 0.6395) | -3 |
      |  | [0.6395, 0.7195) | -6 |
      |  | [0.7195, 0.8995) | -11 |
      |  | [0.8995, inf) | -16 |
      |  | (missing) | 0 |
      | months_on_file | (-inf, 20) | -13 |
      |  | [20, 34) | -9 |
      |  | [34, 38) | -7 |
      |  | [38, 45) | -4 |
      |  | [45, 62) | 0 |
      |  | [62, 68) | 2 |
      |  | [68, 73) | 4 |
      |  | [73, 110) | 7 |
      |  | [110, inf) | 16 |
      |  | -9 | -12 |
      |  | (missing) | 0 |
      | late_payments | (-inf, 1) | 7 |
      |  | [1, 2) | -8 |
      |  | [2, 3) | -15 |
      |  | [3, inf) | -31 |
      |  | (missing) | 0 |
      | housing | with parents | -9 |
      |  | rent | -3 |
      |  | mortgage | 4 |
      |  | own | 13 |
      |  | (missing) | 0 |
      |  | (unseen) | 0 |
      | purpose | business | -14 |
      |  | holiday | -6 |
      |  | debt consolidation | -2 |
      |  | car | 4 |
      |  | home improvement | 8 |
      |  | (missing) | 0 |
      |  | (unseen) | 0 |
    config:
      tags:
        - application
      meta:
        card_fingerprint: ac3d64f69cca
    columns:
      - name: loan_id
        description: Identifies the row.
      - name: applied_on
        description: The date that decides the row's period.
      - name: age
        description: An input of the card, as upstream has it.
      - name: income
        description: An input of the card, as upstream has it.
      - name: utilisation
        description: An input of the card, as upstream has it.
      - name: months_on_file
        description: An input of the card, as upstream has it.
      - name: late_payments
        description: An input of the card, as upstream has it.
      - name: housing
        description: An input of the card, as upstream has it.
      - name: purpose
        description: An input of the card, as upstream has it.
      - name: score
        description: The base points plus the points of each feature. Higher is safer.
        data_tests:
          - not_null
      - name: probability
        description: The probability of bad that the score stands for. NULL if the card has no scale.
      - name: reason_1
        description: Reason 1 for lost points, the greatest first. NULL if there is none.
      - name: reason_2
        description: Reason 2 for lost points, the greatest first. NULL if there is none.
  - name: application_bands
    description: 'One row for each period and score band, from the riskiest: volumes, bad rates, lift and KS.'
    config:
      tags:
        - application
      meta:
        card_fingerprint: ac3d64f69cca
    columns:
      - name: period
        description: The first day of the period. NULL for rows that have no date.
      - name: band
        description: The score band. 1 is the riskiest.
      - name: score_from
        description: Where the band begins. NULL for the first.
      - name: score_to
        description: Where the next band begins. NULL for the last.
      - name: rows
        description: The number of rows, or the sum of their weights.
      - name: share
        description: The band's share of the period's rows.
      - name: baseline_share
        description: The band's share of the card's baseline.
      - name: goods
        description: The rows that are known to be good.
      - name: bads
        description: The rows that are known to be bad.
      - name: bad_rate
        description: Bads as a share of the rows whose outcome is known.
      - name: expected_bad_rate
        description: The mean probability of bad.
      - name: lift
        description: The band's bad rate over the period's.
      - name: cumulative_goods
        description: The share of the period's goods that are in this band or a riskier one.
      - name: cumulative_bads
        description: The share of the period's bads that are in this band or a riskier one.
      - name: ks
        description: 'The gap between the cumulative shares of bads and goods: at this band, or for a period the widest.'
  - name: application_psi
    description: 'One row for each period: how far the scores have moved from the card''s baseline.'
    config:
      tags:
        - application
      meta:
        card_fingerprint: ac3d64f69cca
    columns:
      - name: period
        description: The first day of the period. NULL for rows that have no date.
      - name: rows
        description: The number of rows, or the sum of their weights.
      - name: psi
        description: The population stability index against the card's baseline.
  - name: application_drift
    description: 'One row for each period and feature: how far its values have moved from the card''s baseline.'
    config:
      tags:
        - application
      meta:
        card_fingerprint: ac3d64f69cca
    columns:
      - name: period
        description: The first day of the period. NULL for rows that have no date.
      - name: feature
        description: The feature's name in the card.
      - name: psi
        description: The population stability index against the card's baseline.
      - name: points_shift
        description: The change in the feature's mean points since the baseline.
      - name: missing_share
        description: The share of rows whose value is missing.
      - name: unseen_share
        description: The share of rows whose value the card never saw.
  - name: application_performance
    description: 'One row for each period: how well the score ranks the rows whose outcome is known.'
    config:
      tags:
        - application
      meta:
        card_fingerprint: ac3d64f69cca
    columns:
      - name: period
        description: The first day of the period. NULL for rows that have no date.
      - name: rows
        description: The number of rows, or the sum of their weights.
      - name: goods
        description: The rows that are known to be good.
      - name: bads
        description: The rows that are known to be bad.
      - name: bad_rate
        description: Bads as a share of the rows whose outcome is known.
      - name: auc
        description: The chance that a good scores above a bad, with ties as halves.
      - name: gini
        description: 2 × AUC − 1.
      - name: ks
        description: 'The gap between the cumulative shares of bads and goods: at this band, or for a period the widest.'
      - name: overall_auc
        description: AUC over all periods.
      - name: overall_gini
        description: Gini over all periods.
      - name: overall_ks
        description: KS over all periods.
      - name: baseline_auc
        description: AUC when the card was built.
      - name: baseline_gini
        description: Gini when the card was built.
      - name: baseline_ks
        description: KS when the card was built.
      - name: approval_rate
        description: The share of rows that the card approves. A referred row is not approved.
      - name: approved_bad_rate
        description: The bad rate of the approved rows.
      - name: refer_rate
        description: The share of rows that the card refers.
      - name: expected_bads
        description: The sum of the probabilities of bad over the rows whose outcome is known.
macros:
  - name: application_score
    description: The score of the card ac3d64f69cca as one SQL expression.
    arguments:
      - name: alias
        type: optional[string]
        description: The table that holds the inputs.
      - name: columns
        type: dict[string, string]
        description: SQL to read in place of an input.
data_tests:
  - name: application_input_types
    description: Each input has a type that the card can read.
  - name: application_score_in_range
    description: Every score of this card is from 408 to 639.
  - name: application_rules_unedited
    description: No model's cuts, points or baseline have been edited, for any adapter.
  - name: application_macro_probes
    description: The macro gives each probe its score.
  - name: application_psi_stable
    description: Warns of a period whose score PSI is above 0.2.
  - name: application_values_seen
    description: Warns of a period in which a feature's unseen values are over 2% of the rows more than in the card's baseline.
