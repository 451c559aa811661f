import shutil

import pytest

from evalmake.errors import EvalmakeError
from evalmake.tasks.pfgen.references import check_references, fetch_benchmark, read_reference
from loopback_hub import LoopbackHub

pytestmark = pytest.mark.slow


@pytest.fixture
def mirror(public, monkeypatch, tmp_path):
    """The public files on loopback."""
    with LoopbackHub(tmp_path / "hf") as server:
        server.pages = {f"/{f.name}": f.read_bytes() for f in (public / "references").iterdir()}
        monkeypatch.setenv("EVALMAKE_PFGEN_URL", f"{server.url}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def fail_once(mirror, name, status, body=b""):
    mirror.pages[f"/{name}"] = [(status, {}, body), (200, {}, mirror.pages[f"/{name}"])]


def test_downloads_once_and_mends_damage(mirror, tmp_path):
    fail_once(mirror, "Q07.json", 503)
    folder = fetch_benchmark(tmp_path)
    assert len(list(folder.iterdir())) == 51
    assert fetch_benchmark(tmp_path) == folder
    assert len(mirror.requests) == 52
    (folder / "Q30.json").write_text("{}")
    check_references(fetch_benchmark(tmp_path))


def test_a_broken_download_resumes(mirror, tmp_path):
    fail_once(mirror, "Q49.json", 404)
    with pytest.raises(EvalmakeError, match=r"Q49\.json: the server answered 404.*`references:`"):
        fetch_benchmark(tmp_path)
    mirror.requests.clear()
    fetch_benchmark(tmp_path)
    assert [path for _, path in mirror.requests] == ["/Q49.json", "/Q50.json"]


@pytest.mark.parametrize("name", ["Q02.json", "questions.jsonl"])
def test_wrong_content_is_not_kept(mirror, tmp_path, name):
    fail_once(mirror, name, 200, b"<html>Please sign in</html>")
    with pytest.raises(EvalmakeError, match="checksum differs"):
        fetch_benchmark(tmp_path)
    assert not list(tmp_path.rglob(name))


def test_local_copies_are_checked(public, tmp_path):
    copy = tmp_path / "copy"
    with pytest.raises(EvalmakeError, match="is not a folder"):
        check_references(copy)
    shutil.copytree(public / "references", copy)
    check_references(copy)
    (copy / "Q09.json").unlink()
    with pytest.raises(EvalmakeError, match=r"lack Q09\.json\."):
        check_references(copy)
    (copy / "Q09.json").write_text("[]")
    with pytest.raises(EvalmakeError, match="have the fingerprint"):
        check_references(copy)
    with pytest.raises(EvalmakeError, match="not one of pfgen's references"):
        read_reference(copy / "Q09.json")
