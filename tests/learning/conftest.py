import pytest

import treevec
from treevec.learning.sources import checked_pairs


@pytest.fixture(scope="session")
def pairs_of():
    """From lines of `source => tree` to pairs."""

    def read(lines, format="terms"):
        sources, trees = zip(*(line.split(" => ") for line in lines), strict=True)
        return checked_pairs(sources, [treevec.loads(tree, format=format)[0] for tree in trees])

    return read
