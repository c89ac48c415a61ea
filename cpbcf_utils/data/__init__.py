"""From a file or a DataFrame to ratings with coded context."""
