"""Models that only rank. They learn from which items people chose."""
