import os
import subprocess
import sys

import pytest

from tests.support.requirements import ROOT


@pytest.mark.slow
def test_the_kernels_stay_within_their_arrays(tmp_path):
    tests = ["-k", "every_filter or arbitrary or equal_to_the_oracle or noise or fuzzed", "tests/sdk"]
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-qq", "-p", "no:cacheprovider", *tests]
    run = subprocess.run(command, cwd=ROOT, env=checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
