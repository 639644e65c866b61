"""Where the S3 store gets its credentials. Only a stand-in on loopback is ever asked."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from roadboard.errors import RoadboardError
from roadboard_server.storage.s3 import BucketStore

KEYS = {
    "AccessKeyId": "POD",
    "SecretAccessKey": "s",
    "Token": "session",
    "Expiration": "2999-01-01T00:00:00Z",
}


@pytest.fixture
def stand_in():
    """EKS's agent at /credentials, and a bucket whose every object says how its request was signed."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked_with = self.headers["Authorization"]
            if self.path == "/credentials":
                status, body = (200, json.dumps(KEYS)) if asked_with == "the pod's token" else (403, "")
            else:
                status, body = 200, f"{asked_with} {self.headers['X-Amz-Security-Token']}"
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_eks_pod_identity(stand_in, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text("the pod's token")
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{stand_in}/credentials")
    monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", str(token))
    for name in ("AWS_ENDPOINT_URL", "AWS_METADATA_ENDPOINT"):  # Even a failing test stays on loopback.
        monkeypatch.setenv(name, stand_in)
    signature = BucketStore("s3://bucket", tmp_path).read("key").decode()
    assert signature.startswith("AWS4-HMAC-SHA256 Credential=POD/")
    assert signature.endswith(" session")


@pytest.mark.parametrize(
    ("given", "lacking"),
    [
        ("AWS_REGION", "AWS_ACCESS_KEY_ID"),
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    ],
)
def test_half_a_set_is_refused_before_any_request(given, lacking, tmp_path, monkeypatch):
    monkeypatch.setenv(given, "unused")
    with pytest.raises(RoadboardError, match=lacking):
        BucketStore("s3://bucket", tmp_path)
