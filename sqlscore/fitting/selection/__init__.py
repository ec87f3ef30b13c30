"""Which columns become features."""
