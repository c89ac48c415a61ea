"""Recommenders. `base` says what all of them share, and each other file holds one method."""
