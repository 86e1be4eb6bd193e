"""The download of YAMNet, from a server on loopback."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from kae import Detector, save_model
from kae.encoders.yamnet.weights import GRAPH_FILE
from kae.model.folder import NAMED


class Server(ThreadingHTTPServer):
    """Announces the whole `content`, and sends its first `sent` bytes."""

    status, sent, requests = 200, None, 0

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(self.server.content)))
            self.end_headers()
            self.wfile.write(self.server.content[: self.server.sent])

        def log_message(self, *_):
            pass


@pytest.fixture
def server(yamnet_file, tmp_path, monkeypatch):
    with Server(("127.0.0.1", 0), Server.Handler) as server:
        server.content = yamnet_file.read_bytes()
        monkeypatch.setenv("KAE_YAMNET_URL", f"http://127.0.0.1:{server.server_port}/yamnet.tflite")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("KAE_CACHE", str(tmp_path / "cache"))
        (tmp_path / "temporary").mkdir()
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temporary"))
        monkeypatch.chdir(tmp_path)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files_in(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file()]


def test_the_first_use_downloads_and_no_other_does(server, kae, toy):
    assert kae("detect", toy.wav)[0] == 0
    assert server.requests == 0
    status, _, messages = kae("detect", "--model", "wide", toy.wav)
    assert (status, "Downloading YAMNet" in messages) == (0, True)
    assert kae("detect", "--model", "yamnet", toy.wav)[::2] == (0, "")
    assert kae("fetch", "wide")[0] == 0
    assert (server.requests, files_in("temporary")) == (1, [])


@pytest.mark.parametrize(
    "fault", [{"status": 404, "content": b"Not found"}, {"sent": 100_000}, {"content": b"<html>Please log in</html>"}]
)
def test_a_bad_download_leaves_nothing_and_names_the_way_round(server, kae, tmp_path, fault):
    vars(server).update(fault)
    status, _, messages = kae("fetch", "wide")
    assert (status, files_in(tmp_path)) == (1, [])
    assert "kae fetch wide --from FILE" in messages.splitlines()[-1]


def test_a_copy_needs_no_server_and_a_wrong_one_changes_nothing(server, kae, yamnet_file):
    assert kae("fetch", "yamnet", "--from", yamnet_file)[0] == 0
    Path("cut").write_bytes(server.content[:-1])
    for wrong in ("cut", "missing"):
        status, _, messages = kae("fetch", "wide", "--from", wrong)
        assert (status, f"{wrong}: is not YAMNet" in messages) == (1, True)
    Detector("wide")
    assert server.requests == 0


@pytest.mark.parametrize("name", [GRAPH_FILE, "model.json"])
def test_a_damaged_cache_is_filled_again(server, kae, yamnet_file, name):
    kae("fetch", "wide", "--from", yamnet_file)
    Path("cache/yamnet", name).write_bytes(b"damaged")
    Detector("yamnet")
    Detector("yamnet")
    assert server.requests == 1


def test_a_cache_that_cannot_be_written_is_named(server, kae, yamnet_file):
    Path("cache").write_text("mine")
    status, _, messages = kae("fetch", "wide", "--from", yamnet_file)
    assert (status, "KAE_CACHE" in messages, Path("cache").read_text()) == (1, True, "mine")


def test_a_users_model_outlives_the_cache(server, kae, yamnet_file, toy):
    kae("fetch", "wide", "--from", yamnet_file)
    detector = Detector("wide", sensitivity=0.9)
    save_model(detector.model, "mine")
    shutil.rmtree("cache")
    assert Detector("mine", sensitivity=0.9).detect(toy.wav) == detector.detect(toy.wav) != []
    assert server.requests == 0


def test_the_package_holds_none_of_its_weights():
    assert not [path for folder in NAMED.values() for path in folder.iterdir() if path.name.endswith(GRAPH_FILE)]
