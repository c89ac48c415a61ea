"""Recommenders with one interface: fit, predict, recommend. They read no files and draw nothing."""
