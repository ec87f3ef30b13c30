"""From counts to fine classes, and from those to bins and their WOE."""
