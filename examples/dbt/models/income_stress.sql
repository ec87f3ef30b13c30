-- The macro in a model of the team's own: what would each applicant score on a fifth less income?
select
    loan_id,
    {{ application_score() }} as score,
    {{ application_score(columns={'income': 'income * 0.8'}) }} as stressed_score
from {{ ref('stg_applications') }}
