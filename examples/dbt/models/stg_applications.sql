select
    loan_id,
    applied_on,
    age,
    income,
    utilisation,
    late_payments,
    months_on_file,
    housing,
    purpose,
    bad
from {{ ref('applications') }}
