import gzip
import hashlib

import pytest

from evalmake.data import url
from evalmake.data.files import read_rows
from evalmake.errors import EvalmakeError
from loopback_hub import LoopbackHub

CONTENT = b"q,a\nx,1\n"
SHA = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setattr(url, "_FIRST_WAIT_S", 0)
    with LoopbackHub(tmp_path / "hf") as hub:
        yield hub


def test_a_file_is_downloaded_once_and_again_if_damaged(server, tmp_path):
    server.pages["/a/my%20rows.csv"] = CONTENT
    address = f"{server.url}/a/my%20rows.csv?download=1"
    path = url.fetch_url(address, SHA.upper(), tmp_path)
    assert [row.fields for row in read_rows(path)] == [{"q": "x", "a": "1"}]
    assert url.fetch_url(address, SHA, tmp_path) == path
    assert len(server.requests) == 1
    path.write_bytes(b"q,a\nx,2\n")
    assert url.fetch_url(address, SHA, tmp_path).read_bytes() == CONTENT


def test_redirects_are_followed_and_passing_faults_retried(server, tmp_path):
    server.pages["/old.csv"] = [(302, {"Location": "/new"}, b"")]
    server.pages["/new"] = [(503, {}, b""), (200, {"Content-Length": 99}, b"q"), (200, {}, CONTENT)]
    assert url.fetch_url(f"{server.url}/old.csv", SHA, tmp_path).read_bytes() == CONTENT


def test_a_packed_file_keeps_its_checksum_whatever_the_server_calls_it(server, tmp_path):
    packed = gzip.compress(CONTENT)
    server.pages["/r.csv.gz"] = [(200, {"Content-Encoding": "gzip"}, packed)]
    path = url.fetch_url(f"{server.url}/r.csv.gz", hashlib.sha256(packed).hexdigest(), tmp_path)
    assert path.read_bytes() == packed


@pytest.mark.parametrize("name", ["..", "..%2F..%2Fup.csv", "", "a%00b%20$(x).csv"])
def test_a_name_in_an_address_stays_inside_the_folder(server, tmp_path, name):
    server.pages = {f"/d/{name}": CONTENT, "/": CONTENT}
    path = url.fetch_url(f"{server.url}/d/{name}", SHA, tmp_path)
    assert path.resolve().parent.parent == tmp_path


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {}, b"other"), f"but found {hashlib.sha256(b'other').hexdigest()}"),
        ((200, {}, b"<!DOCTYPE html><p>"), "HTML page"),
        ((404, {}, b""), "404 Not Found"),
        ((503, {}, b""), "503"),
        ((200, {"Content-Length": 10**12}, b"q"), "larger than the limit"),
    ],
)
def test_a_bad_download_is_explained_and_leaves_no_file(server, tmp_path, reply, message):
    server.pages["/rows.csv"] = [reply]
    with pytest.raises(EvalmakeError, match=message):
        url.fetch_url(f"{server.url}/rows.csv", SHA, tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
