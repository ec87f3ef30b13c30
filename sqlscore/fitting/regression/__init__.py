"""From bins and rows to points."""
