"""Ways to bring context to a base model that knows nothing of it."""
