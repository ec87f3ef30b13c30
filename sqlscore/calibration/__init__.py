"""Making scores mean their odds: a card's own, or another model's."""
