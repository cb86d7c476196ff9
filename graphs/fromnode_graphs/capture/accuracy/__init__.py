"""Runs two linked graphs on real weights, and measures how far apart their values are."""
