"""Download a data file, and check it against its checksum."""

import hashlib
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
import tenacity

from evalmake.data import limits
from evalmake.errors import EvalmakeError
from evalmake.system.atomic import replacing

_TRIES, _FIRST_WAIT_S = 3, 1
_BY_HAND = "download the file yourself and give its path"
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)


def fetch_url(url: str, sha256: str, folder: Path) -> Path:
    """Return the path of the downloaded file. A copy with this checksum needs no network."""
    sha256 = sha256.lower()
    path = folder / sha256[:16] / _file_name(url)
    if not (path.exists() and _checksum(path) == sha256):
        with replacing(path) as temporary:
            download(url, temporary)
            _verify(url, temporary, sha256)
    return path


def download(url: str, path: Path, advice: str = _BY_HAND) -> None:
    """Download to `path`, trying again after a temporary fault. `advice` ends an error message."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_temporary),
        stop=tenacity.stop_after_attempt(_TRIES),
        wait=tenacity.wait_exponential(_FIRST_WAIT_S, exp_base=4),
        reraise=True,
    )
    try:
        retrying(_download_once, url, path)
    except httpx.HTTPStatusError as error:
        status = f"{error.response.status_code} {error.response.reason_phrase}"
        raise EvalmakeError(
            f"{url}: the server answered {status}. Check the address, or {advice}"
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise EvalmakeError(
            f"{url}: cannot be downloaded ({error or type(error).__name__}). Check the address "
            f"and the network, or {advice}"
        ) from None


def _file_name(url: str) -> str:
    """Return a safe form of the name in the address, whose suffix tells the format."""
    try:
        name = unquote(urlsplit(url).path).rpartition("/")[2]
    except ValueError as error:
        raise EvalmakeError(f"{url}: cannot be downloaded ({error}). Check the address") from None
    return re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[-100:].lstrip(".") or "data"


def _is_temporary(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in _TEMPORARY_STATUSES
    return isinstance(error, httpx.ReadError | httpx.ReadTimeout | httpx.RemoteProtocolError)


def _download_once(url: str, path: Path) -> None:
    # The bytes as they are sent, since some servers label a .gz file as packed for transport.
    headers = {"Accept-Encoding": "identity"}
    with (
        httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response,
        path.open("wb") as file,
    ):
        response.raise_for_status()
        announced = int(response.headers.get("Content-Length", 0))
        for block in response.iter_raw():
            file.write(block)
            if max(announced, file.tell()) > limits.MAX_DOWNLOAD_BYTES:
                raise EvalmakeError(
                    f"{url}: is larger than the limit of {limits.MAX_DOWNLOAD_BYTES:,} bytes. "
                    "If that is intended, download it yourself and give its path"
                )


def _verify(url: str, path: Path, sha256: str) -> None:
    if (found := _checksum(path)) == sha256:
        return
    with path.open("rb") as file:
        is_page = re.match(rb"(?i)\s*<(!doctype html|html)", file.read(1024))
    advice = (
        "It is an HTML page: give the address of the raw file"
        if is_page
        else "If the file has changed and you want the new one, put that in `sha256`"
    )
    raise EvalmakeError(f"{url}: expected the sha256 {sha256}, but found {found}. {advice}")


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
