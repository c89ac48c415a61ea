"""The `cpbcf` command: run the notebooks in batches, or copy them to work on."""
