import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="it measures memory with wait4")
def test_every_part_of_the_benchmark_runs():
    script = Path(__file__).parents[2] / "benchmarks" / "formats.py"
    printed = subprocess.check_output([sys.executable, script, "--quick"], text=True)
    for line in ("x nltk", "code     deep", "decode  peak", "1 the same again", "60 of 60 whole"):
        assert line in printed
    assert "held out are small" in printed
