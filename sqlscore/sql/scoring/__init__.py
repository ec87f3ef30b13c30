"""From a card to the query that gives points, scores, reasons and decisions."""
