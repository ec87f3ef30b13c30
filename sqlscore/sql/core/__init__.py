"""What every query is made of: nodes, relations, chains of CTEs, and the SQL that users type."""
