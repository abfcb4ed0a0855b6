"""Fetching one URL over a connection that may stall or drop.

pooch's own downloader starts again from the first byte and shows no progress in a log, which a
file of hundreds of megabytes cannot afford. urllib3's retries end once the body has begun, and
huggingface_hub resumes without asking whether the file is still the same. pooch is given this one.
"""

import time
from typing import BinaryIO

import requests
from rich.filesize import decimal

from ..console import note, progress
from ..errors import brief

_TIMEOUT_SECONDS = 30
_PAUSE_SECONDS = 1.0
_CHUNK_BYTES = 1 << 16
_MEGABYTE = 1_000_000
_TEMPORARY_STATUSES = {408, 429, 500, 502, 503, 504}


def transfer(url: str, output: str, _pooch: object, *, retries: int, needs_length: bool) -> None:
    """Write all of `url` to the file `output`, or raise a `RequestException` or a `ValueError`.

    It gives up once `retries` further attempts in a row have got no further than an earlier one.
    `needs_length` is for a file that nothing else checks: it refuses an answer in which a dropped
    connection would look like the end.
    """
    with open(output, "wb") as file:
        download = _Download(url, file, needs_length)
        furthest = 0
        failures = 0
        while True:
            try:
                return download.attempt()
            except requests.RequestException as error:
                failures = 1 if file.tell() > furthest else failures + 1
                furthest = max(furthest, file.tell())
                if failures > retries or not _is_temporary(error):
                    raise
                note(f"The download stopped ({brief(error)}). Trying again.")
                time.sleep(_PAUSE_SECONDS * failures)


def _is_temporary(error: requests.RequestException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in _TEMPORARY_STATUSES
    return True


class _Download:
    """Each attempt goes on where the last one stopped, if the server still has the same file."""

    def __init__(self, url: str, file: BinaryIO, needs_length: bool) -> None:
        self._url = url
        self._file = file
        self._needs_length = needs_length
        self._size: int | None = None
        self._version: str | None = None

    def attempt(self) -> None:
        # Lengths and ranges count the bytes as they are sent, so they must not be compressed.
        headers = {"Accept-Encoding": "identity"}
        if self._version and self._file.tell():
            headers["Range"] = f"bytes={self._file.tell()}-"
            headers["If-Range"] = self._version
        answer = requests.get(self._url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS)
        with answer:
            answer.raise_for_status()
            if answer.status_code != requests.codes.partial_content:
                self._start(answer)
            self._receive(answer)
        if self._size is not None and self._file.tell() != self._size:
            raise requests.ConnectionError(f"got {self._file.tell():,} of {self._size:,} bytes")

    def _start(self, answer: requests.Response) -> None:
        self._file.seek(0)
        self._file.truncate()
        length = answer.headers.get("Content-Length")
        if length is None and self._needs_length and "Transfer-Encoding" not in answer.headers:
            raise ValueError("the server does not say where the file ends")
        self._size = None
        self._version = None
        if length is not None and answer.headers.get("Content-Encoding", "identity") == "identity":
            self._size = int(length)
            self._version = answer.headers.get("ETag") or answer.headers.get("Last-Modified")
        size = "size unknown" if self._size is None else decimal(self._size, precision=0)
        note(f"Downloading {self._url} ({size})")

    def _receive(self, answer: requests.Response) -> None:
        total = round((self._size or 0) / _MEGABYTE)
        shown = self._file.tell() // _MEGABYTE
        with progress("Megabytes downloaded", total, shown) as advance:
            for chunk in answer.iter_content(_CHUNK_BYTES):
                self._file.write(chunk)
                received = self._file.tell() // _MEGABYTE
                advance(received - shown)
                shown = received
