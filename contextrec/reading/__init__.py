"""From a file to `Ratings`, in one pass: its table, the role of each column, then the codes."""
