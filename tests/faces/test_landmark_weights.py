"""Finding the task file, with a local server in the publisher's place."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from engagement.faces.landmarks import weights
from engagement.faces.landmarks.weights import NAME, find_task_file
from engagement.runtime.errors import UserError

CONTENT = b"three networks"
GOOD = b"HTTP/1.0 200 OK\r\n\r\n" + CONTENT


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.answer is None:
            self.rfile.read()  # until the client gives up
        else:
            self.wfile.write(self.server.answer)


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.answer, server.requests = GOOD, 0
        monkeypatch.setattr(weights, "URL", f"http://127.0.0.1:{server.server_port}/{NAME}")
        monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setenv("ENGAGEMENT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_download_is_kept_and_repeated_only_if_damaged(server, tmp_path):
    kept = find_task_file(tmp_path)
    assert kept == find_task_file(tmp_path) == tmp_path / "cache/weights" / NAME
    assert (kept.read_bytes(), server.requests) == (CONTENT, 1)
    kept.write_bytes(b"three")
    assert (find_task_file(tmp_path).read_bytes(), server.requests) == (CONTENT, 2)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (GOOD + b"!", "wrong hash"),
        (b"HTTP/1.0 404 Not Found\r\n\r\n", "404"),
        (b"HTTP/1.0 200 OK\r\nContent-Length: 99\r\n\r\nthree", "could not be downloaded"),
        (b"", "could not be downloaded"),
        (None, "timed out"),
    ],
)
def test_a_failure_keeps_nothing_and_gives_the_remedy(server, tmp_path, monkeypatch, answer, cause):
    server.answer = answer
    if answer is None:
        monkeypatch.setattr(weights, "TIMEOUT_S", 0.1)
    with pytest.raises(UserError, match=cause) as raised:
        find_task_file(tmp_path)
    assert weights.URL in str(raised.value)
    assert f"save it as {tmp_path / NAME}" in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_an_own_file_needs_no_download(server, tmp_path):
    (tmp_path / NAME).write_bytes(CONTENT)
    assert (find_task_file(tmp_path), server.requests) == (tmp_path / NAME, 0)


def test_a_damaged_own_file_is_named_and_left_alone(server, tmp_path):
    (tmp_path / NAME).write_bytes(b"three")
    with pytest.raises(UserError, match=f"{NAME} is damaged"):
        find_task_file(tmp_path)
    assert ((tmp_path / NAME).read_bytes(), server.requests) == (b"three", 0)
