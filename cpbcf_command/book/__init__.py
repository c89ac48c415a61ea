"""Executed notebooks as a web book."""
