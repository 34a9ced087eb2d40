"""Nothing that was released has been removed or changed."""

import pytest
from surface import READERS, snapshots
from surface.facts import breaks


@pytest.mark.parametrize("name", READERS)
def test_the_released_surface_is_kept(name):
    pinned = snapshots.read(name)
    assert pinned, f"snapshots/{name}.txt is missing or empty"
    broken = breaks(pinned, READERS[name]())
    if broken:
        pytest.fail("\n".join([f"{name} differs from a release; see tests/released/README.md", *broken]), pytrace=False)
