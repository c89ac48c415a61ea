"""Compiled loops: arrays in, arrays out. You never need to read them; `models/slow.py` computes the same."""
