"""Google's own client, against a stand-in on loopback for its login server and its store."""

import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pyarrow import fs

from study.store import bucket_client, lease
from tests.support import wait_until

SECRET = "secret-of-the-login"
LOGGED_IN = 200, {"access_token": "token", "expires_in": 3600, "token_type": "Bearer"}
EXPIRED = 400, {"error": "invalid_grant"}
EMPTY = 200, {}
INVALID = 400, {"error": {"code": 400, "message": SECRET}}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, content = self.server.login if self.path == "/token" else self.server.store
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def google(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"127.0.0.1:{server.server_port}"
        server.login, server.store, server.key_file = LOGGED_IN, EMPTY, tmp_path / "key.json"
        login = {"type": "authorized_user", "client_id": "id", "client_secret": SECRET, "refresh_token": SECRET}
        server.key_file.write_text(json.dumps(login | {"token_uri": f"http://{address}/token"}))
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(server.key_file))
        # So that no fallback of the client's can ask the cloud metadata address.
        monkeypatch.setenv("GCE_METADATA_ROOT", address)
        monkeypatch.setattr(fs, "GcsFileSystem", partial(fs.GcsFileSystem, endpoint_override=address, scheme="http"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda google: google.key_file.write_text(SECRET), "refuses these credentials"),
        (lambda google: google.key_file.unlink(), "refuses these credentials"),
        (lambda google: setattr(google, "login", EXPIRED), "refuses these credentials"),
        (lambda google: setattr(google, "store", INVALID), "refuses the request as invalid"),
    ],
    ids=["bad key file", "no key file", "expired login", "invalid request"],
)
def test_a_lasting_fault_is_named_and_quotes_no_key(google, refused, spoil, cause):
    spoil(google)
    message = refused(bucket_client.BucketClient, "gs://bucket/study", int)
    assert cause in message
    assert SECRET not in message


def test_a_lease_is_tried_again_after_a_renewal_was_refused(google, tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "SECONDS", 0.08)
    client = bucket_client.BucketClient("gs://bucket/study", int)
    held = lease.Lease(client, "bucket/study/.leases", tmp_path / "record")
    held._own, google.store = "bucket/study/.leases/own", INVALID
    put, attempts = client.put, []
    monkeypatch.setattr(client, "put", lambda *arguments: attempts.append(arguments) or put(*arguments))
    keeper = threading.Thread(target=held._keep)
    keeper.start()
    wait_until(lambda: len(attempts) >= 3 or not keeper.is_alive())
    held.give_back()
    keeper.join()
    assert len(attempts) >= 3
