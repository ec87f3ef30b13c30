"""The model as data: scale, features, bins, baseline and settings, as JSON and as a points table."""
