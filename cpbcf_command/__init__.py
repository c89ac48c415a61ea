"""The `cpbcf` command: batches, the web book and the classroom. No notebook imports it."""
