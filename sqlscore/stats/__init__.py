"""Pure statistics on counts: score distributions, tests, weights and periods."""
