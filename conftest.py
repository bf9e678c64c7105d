import numpy as np
import pytest

import treevec


@pytest.fixture(autouse=True)
def _names_for_doctests(request, doctest_namespace):
    """What docs/reference.md says that the examples in docstrings assume."""
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        doctest_namespace.update(treevec=treevec, Tree=treevec.Tree, np=np, folder=folder)
