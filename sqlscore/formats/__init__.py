"""A card in other forms: dbt models, PMML, spreadsheets and the cards of other libraries."""
