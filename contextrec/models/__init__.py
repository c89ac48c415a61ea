"""The model convention in `base.py`, the baselines, and a folder for each family of models."""
