"""A card as the models, tests and macro of a dbt project."""
