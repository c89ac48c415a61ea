"""Ratings in memory: their type, their splits, the LDOS-CoMoDa codebook, and invented ones."""
