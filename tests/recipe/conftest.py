import os
import shutil
import subprocess
import sys

import pytest


class Checkout:
    """A copy of the recipe's scripts, at a path with awkward characters."""

    def __init__(self, root, folder):
        self.root = folder / "my kae [$HOME]"
        for part in ("local", "egs/demo"):
            shutil.copytree(root / part, self.root / part)
        shutil.copy(root / "run.sh", self.root)

    def start(self, *words, **options):
        environment = os.environ | {"KAE_PYTHON": sys.executable}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        return subprocess.Popen([self.root / "run.sh", *map(str, words)], env=environment, **pipes, **options)

    def run(self, *words, status=0, **options):
        process = self.start(*words, **options)
        out, err = process.communicate()
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err

    def edit(self, name, old, new):
        path = self.root / "egs/demo/conf" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def shrink(self):
        """Make the demo as small as it can be and still use every stage."""
        self.edit("data.toml", "minutes = 12", "minutes = 4")
        self.edit("../prepare.py", "CLIPS_PER_SOUND = 24", "CLIPS_PER_SOUND = 4")
        return self


@pytest.fixture(scope="module")
def checkout(root, tmp_path_factory):
    return Checkout(root, tmp_path_factory.mktemp("checkout"))
