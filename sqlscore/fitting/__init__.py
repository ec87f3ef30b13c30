"""From rows to a card: counting, binning, selection, regression and scaling."""
