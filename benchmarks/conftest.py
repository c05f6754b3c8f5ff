import pytest

import peers
import photos


@pytest.fixture(scope="session")
def shared():
    """The folder that holds testsets/ and peers/."""
    try:
        return photos.shared_folder()
    except FileNotFoundError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def photo_at():
    """`photo_at(width, height)` is a real photo of that size, as an RGB array."""
    return lambda width, height: photos.real_photos((width, height), 1)[0]


@pytest.fixture(scope="session")
def peer():
    """`peer(name)` is one of `peers.PEERS`. The benchmark is skipped if it is not installed."""

    def load(name, **options):
        try:
            return peers.PEERS[name](**options)
        except (ImportError, FileNotFoundError) as error:
            pytest.skip(str(error))

    return load
