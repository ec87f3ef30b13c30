"""A card in a database: its views, its tables of decisions, and what they remember."""
