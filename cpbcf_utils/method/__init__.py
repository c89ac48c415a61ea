"""The paper's method. Read `slow.py`, then `variance.py` and `cpbcf.py`."""
