"""Editing a card's bins. Each edit changes its settings, and the card is developed again from rows that are kept."""
