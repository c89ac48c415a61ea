"""Models that predict a rating from the ratings of similar items."""
