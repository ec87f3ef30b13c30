"""The settings of a fit: their records, their short forms, their errors and their TOML."""
