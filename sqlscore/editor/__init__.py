"""A local page on a workbench."""
