import pytest

from kae.labels import read_labels


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes under a name, and reads it as {recording: [(onset, offset, label)]}."""

    def save_and_read(content, name="labels.tsv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return {key: [(e.onset, e.offset, e.label) for e in events] for key, events in read_labels(path).items()}

    return save_and_read
