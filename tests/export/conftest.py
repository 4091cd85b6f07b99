import shutil

import pytest


@pytest.fixture(autouse=True)
def needs_a_compiler():
    if not shutil.which("make") or not shutil.which("cc"):
        pytest.skip("needs make and a C compiler")
