"""Models that learn effects and factors, to predict ratings."""
