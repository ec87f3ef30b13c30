"""Running a card's SQL: on files and frames, as views, and on probes."""
