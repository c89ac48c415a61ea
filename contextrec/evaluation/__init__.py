"""Scoring models on ratings that they have not seen."""
