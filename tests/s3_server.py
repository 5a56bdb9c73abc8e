"""SeaweedFS, a real S3 server, with one bucket. Its program is `weed`, which conda-forge has as `seaweedfs`."""

import json
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest
from pyarrow import fs

from tests.support import wait_until

BUCKET, KEY, SECRET, READERS_KEY = "studies", "KEYOFTHEWRITER", "secret-of-both-users", "KEYOFTHEREADER"
WEED = shutil.which("weed")
needs_weed = pytest.mark.skipif(not WEED, reason="SeaweedFS's `weed` is not on the PATH")


def client_settings(host, port):
    """Without the last, AWS's client would ask the cloud metadata address."""
    where = {"AWS_ENDPOINT_URL": f"http://{host}:{port}", "AWS_REGION": "us-east-1"}
    return where | {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}


def server_command(folder, seen_as, host, ports):
    """`ports` are eight, with S3's first. The server sees `folder` as `seen_as`."""
    rights = {KEY: ["Admin", "Read", "List", "Write"], READERS_KEY: ["Read", "List"]}
    users = [
        {"name": k, "credentials": [{"accessKey": k, "secretKey": SECRET}], "actions": v} for k, v in rights.items()
    ]
    folder.mkdir(exist_ok=True)
    (folder / "users.json").write_text(json.dumps({"identities": users}))
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    options = f"-ip={host} -ip.bind={host} -s3 -s3.port.iceberg=0 -master.telemetry=false -master.volumeSizeLimitMB=200"
    places = [f"-dir={seen_as}", f"-s3.config={seen_as}/users.json"]
    places += [f"-{part}.localSocket={seen_as}/{part}" for part in ("filer", "s3")]
    ported = [f"{name}={port}" for name, port in zip(names, ports, strict=True)]
    return [WEED, "server", *options.split(), "-volume.max=20", "-master.raftHashicorp", *places, *ported]


def has_its_bucket(settings):
    """It makes it, and writes once: the first write waits for a volume."""
    with suppress(OSError):
        system = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="us-east-1",
            endpoint_override=settings["AWS_ENDPOINT_URL"],
            allow_bucket_creation=True,
        )
        system.create_dir(BUCKET)
        with system.open_output_stream(f"{BUCKET}/ready") as stream:
            stream.write(bytes(100_000))
        return True
    return False


class Server:
    """On loopback."""

    def __init__(self, folder):
        with ExitStack() as stack:
            ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(8)]
        self.folder, self.settings = folder, client_settings("127.0.0.1", ports[0])
        self.command = server_command(folder, folder, "127.0.0.1", ports)

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.folder)
        wait_until(lambda: has_its_bucket(self.settings), self.process)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def serving(folder):
    """With this process's environment set to reach it."""
    server = Server(folder)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server.settings.items():
            patch.setenv(name, value)
        try:
            server.start()
            yield server
        finally:
            server.kill()
