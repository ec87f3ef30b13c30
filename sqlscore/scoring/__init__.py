"""Running a card's SQL on files, frames and single applicants, and proving it on probes."""
