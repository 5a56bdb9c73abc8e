"""Requests to S3 or Google Cloud Storage, through pyarrow. A passing fault is retried, and a lasting one is named.

The client's own messages are never passed on, as they may quote a key.
"""

import math
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from pyarrow import ArrowException, ArrowInvalid, fs

from trainers.errors import BadInput, MachineFault

Result = TypeVar("Result")

# At the first request, a fault is more likely a wrong address.
_SECONDS_AT_FIRST = 4
_SECONDS_LATER = 600
_REFUSALS = (
    "ACCESS_DENIED|ACCESS_KEY|SIGNATURE|ExpiredToken|InvalidToken|PERMISSION_DENIED|UNAUTHENTICATED|status 40[13]"
)
# Google's client says this of a bad key file and an expired login, and also when its login server is out of reach.
_NO_TOKEN = "Could not create a OAuth2 access token"
_WHAT_TO_CHECK = {
    "s3": ("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or this machine's role", "the network, and AWS_ENDPOINT_URL"),
    "gs": (
        "GOOGLE_APPLICATION_CREDENTIALS, gcloud's application-default login, or this machine's service account",
        "the network, and that this machine has Google's credentials",
    ),
}


class BucketClient:
    """It makes the requests to one bucket. The paths that it takes begin with the bucket's name."""

    def __init__(self, url: str, while_waiting: Callable[[], object]) -> None:
        self.scheme, _, root = url.partition("://")
        self.url = url
        self.bucket = root.partition("/")[0]
        self._while_waiting = while_waiting
        self._has_answered = False
        self._gives_up_at = math.inf
        settings = frozenset(item for item in os.environ.items() if item[0].startswith(("AWS_", "GOOGLE_")))
        self._system = self._retried(lambda: _file_system(self.scheme, self.bucket, settings))
        if not self.listing(root, recursive=False) and self._is_bucket_missing():
            raise self._no_bucket_error()
        self._has_answered = True

    def listing(self, path: str, recursive: bool = True) -> list[Any]:
        """Return pyarrow's `FileInfo` for everything under this path."""
        selector = fs.FileSelector(path, allow_not_found=True, recursive=recursive)
        return self._retried(lambda: self._system.get_file_info(selector))

    def exists(self, path: str) -> bool:
        return self._retried(lambda: self._system.get_file_info(path)).is_file

    def get(self, path: str, size: int | None = None) -> bytes:
        """Download a file. Given its size, that takes one request and not two."""
        from pyarrow.dataset import IpcFileFormat

        return self._retried(lambda: IpcFileFormat().make_fragment(path, self._system, file_size=size).open().read())

    def put(self, path: str, content: bytes | memoryview, before: Callable[[], object] = lambda: None) -> None:
        """Upload a file. `before` is called before each attempt, and may raise to stop it."""

        def attempt() -> None:
            before()
            with self._system.open_output_stream(path, compression=None) as stream:
                stream.write(content)

        self._retried(attempt)

    def delete(self, path: str, before: Callable[[], object] = lambda: None) -> None:
        """Delete a file if it is there. `before` is called before each attempt, and may raise to stop it."""

        def attempt() -> None:
            before()
            self._system.delete_file(path)

        with suppress(FileNotFoundError):
            self._retried(attempt)

    def give_up_retrying(self, after: float = 0.0) -> None:
        """Stop retrying failed requests, after so many seconds from now at the latest."""
        self._gives_up_at = min(self._gives_up_at, time.monotonic() + after)

    def _is_bucket_missing(self) -> bool:
        """Say whether the store reports that the bucket does not exist."""
        # Rights for one prefix don't allow asking.
        with suppress(OSError, ArrowException):
            return self._system.get_file_info(self.bucket).type == fs.FileType.NotFound
        return False

    def _no_bucket_error(self) -> BadInput:
        return BadInput(f"There is no bucket '{self.bucket}'. Check its name, or create it first.")

    def _raise_if_lasting(self, error: Exception) -> None:
        """Raise a short error if no retry can mend this one: a missing bucket or file, or a refusal."""
        credentials, _ = _WHAT_TO_CHECK[self.scheme]
        if re.search("NO_SUCH_BUCKET|Bucket .* not found", str(error)):
            raise self._no_bucket_error() from None
        if re.search("NO_SUCH_KEY", str(error)):
            raise FileNotFoundError from None
        # What cannot be reached is an OSError.
        has_no_token = _NO_TOKEN in str(error) and not isinstance(error, OSError)
        if has_no_token or re.search(_REFUSALS, str(error)):
            raise BadInput(f"{self.url} refuses these credentials. Check {credentials}, and its rights.") from None
        if isinstance(error, ArrowInvalid):
            raise BadInput(
                f"{self.url} refuses the request as invalid. Check the bucket's name and settings, and the path."
            ) from None

    def _retried(self, request: Callable[[], Result]) -> Result:
        """Make a request, and return its result. After a passing fault, pause and try again until time is up."""
        start = time.monotonic()
        pause = 0.2
        _, network = _WHAT_TO_CHECK[self.scheme]
        while True:
            try:
                return request()
            except FileNotFoundError:
                raise
            except (OSError, ArrowException) as error:
                self._raise_if_lasting(error)
            waited = time.monotonic() - start
            if not self._has_answered and waited > _SECONDS_AT_FIRST:
                raise BadInput(f"Cannot reach {self.url}. Check {network}.")
            if time.monotonic() >= self._gives_up_at or waited > _SECONDS_LATER:
                self.give_up_retrying()
                raise MachineFault(f"{self.url} does not answer. Once it does, the same command goes on.")
            self._while_waiting()
            pause = min(2 * pause, 3)
            time.sleep(pause)


@lru_cache(maxsize=8)
def _file_system(scheme: str, bucket: str, settings: frozenset[tuple[str, str]]) -> Any:
    """Build pyarrow's client for a bucket, once for each set of `settings` from the environment."""
    if scheme == "gs":
        return fs.GcsFileSystem(retry_time_limit=timedelta(seconds=_SECONDS_AT_FIRST))
    given = dict(settings)
    endpoint = given.get("AWS_ENDPOINT_URL_S3") or given.get("AWS_ENDPOINT_URL")
    region = given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION") or "us-east-1"
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region if endpoint else fs.resolve_s3_region(bucket),
        # A small file then takes one request, and not three.
        allow_delayed_open=True,
        request_timeout=10,
        connect_timeout=3,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
    )
