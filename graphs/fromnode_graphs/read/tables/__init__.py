"""A user's table of numbers, as people and spreadsheets save it."""
