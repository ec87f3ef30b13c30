"""From rows to a card. `data` reads the rows once, and all else is a pure function of what it returns."""
