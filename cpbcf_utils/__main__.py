"""`python -m cpbcf_utils` is another spelling of `cpbcf`."""

import runpy

runpy.run_module("cpbcf_command", run_name="__main__")
