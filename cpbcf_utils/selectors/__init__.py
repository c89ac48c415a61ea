"""Rules that choose each user's context."""
