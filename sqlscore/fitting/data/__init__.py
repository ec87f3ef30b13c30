"""The only part of fitting that queries: column roles, samples, counts and each row's fine classes."""
