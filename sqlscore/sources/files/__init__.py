"""Files as sources and as destinations."""
