"""Copies of the notebooks for a class, and a table of what it hands in."""
