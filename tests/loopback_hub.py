"""A Hugging Face Hub on loopback, for the real clients. It serves plain files too.

with LoopbackHub(tmp_path / "hf") as hub:
    hub.commit("model", "lab/tiny", folder_files(tiny / "a"))  # Another commit moves the branch.
    project.env |= hub.env
"""

import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, unquote, urlsplit

from loopback_server import LoopbackServer

_API = re.compile(r"/api/(model|dataset)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/([^/]+))?(?:/(.*))?)?")
_FILE = re.compile(r"/(?:(dataset)s/)?([^/]+/[^/]+)/(resolve)/([^/]+)/(.+)")


def folder_files(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def dataset_files(configs):
    """The files of a dataset, from {config: {split: rows}}."""
    files, card = {}, []
    for name, splits in configs.items():
        paths = {split: f"{name}/{split}.jsonl" for split in splits}
        files |= {paths[s]: "\n".join(map(json.dumps, rows)).encode() for s, rows in splits.items()}
        listed = [{"split": split, "path": path} for split, path in paths.items()]
        card.append({"config_name": name, "data_files": listed})
    return files | {"README.md": f"---\nconfigs: {json.dumps(card)}\n---\n".encode()}


class LoopbackHub(LoopbackServer):
    def __init__(self, home):
        """`home` is where the clients keep their cache."""
        self.refs = {}  # (kind, repo, branch) to commit
        self.trees = {}  # (kind, repo, commit) to {name: bytes}
        self.gated = {}  # repo to the token that opens it
        self.pages = {}  # any other path to its bytes, or to a list of (status, headers, bytes)
        self.requests = []  # (method, path)
        super().__init__(_Handler)
        self.url = self.origin
        self.env = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN": "",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
        }

    def commit(self, kind, repo, files, branch="main"):
        """Make `files` the content of a branch, and return the new commit."""
        commit = hashlib.sha1(f"{repo} {len(self.trees)}".encode()).hexdigest()
        self.trees[kind, repo, commit], self.refs[kind, repo, branch] = dict(files), commit
        return commit

    def answer(self, target, token, body):
        address = urlsplit(target)
        if (page := self.pages.get(address.path)) is not None:
            if isinstance(page, bytes):
                return 200, {}, page
            return page.pop(0) if len(page) > 1 else page[0]
        if not (match := _API.fullmatch(address.path) or _FILE.fullmatch(address.path)):
            return 404, {}, b""
        kind, repo, action, revision, path = (unquote(part or "") for part in match.groups())
        kind, revision = kind or "model", revision or "main"
        if not any(key[:2] == (kind, repo) for key in self.trees):
            return 404, {"X-Error-Code": "RepoNotFound"}, b""
        if action == "refs":
            own = {key[2]: commit for key, commit in self.refs.items() if key[:2] == (kind, repo)}
            listed = [
                {"name": n, "ref": f"refs/heads/{n}", "targetCommit": c} for n, c in own.items()
            ]
            return _json({"branches": listed, "converts": [], "tags": []})
        commit = self.refs.get((kind, repo, revision), revision)
        if (files := self.trees.get((kind, repo, commit))) is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        missing = 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        if action == "resolve":
            if repo in self.gated and token != self.gated[repo] and path != "README.md":
                return 401, {"X-Error-Code": "GatedRepo"}, b""
            if path not in files:
                return missing
            return 200, {"X-Repo-Commit": commit, "ETag": f'"{_blob(files[path])}"'}, files[path]
        entries = _entries(files)
        if action == "tree":
            deep = parse_qs(address.query).get("recursive", [""])[0].lower() == "true"
            below = [e for e in entries if e["path"].startswith(f"{path}/" if path else "")]
            found = [e for e in below if deep or e["path"].rpartition("/")[0] == path]
            return _json(found) if found else missing
        if action == "paths-info":
            return _json([e for e in entries if e["path"] in parse_qs(body.decode())["paths"]])
        siblings = [{"rfilename": name} for name in files]
        return _json({"id": repo, "sha": commit, "siblings": siblings})


def _blob(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _entries(files):
    folders = sorted({name[: slash.start()] for name in files for slash in re.finditer("/", name)})
    return [{"type": "directory", "path": name, "oid": "0" * 40} for name in folders] + [
        {"type": "file", "path": name, "size": len(content), "oid": _blob(content)}
        for name, content in files.items()
    ]


def _json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.answer(self.path, token, body)
        if status == 200 and (part := re.match(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "")):
            status, content = 206, content[int(part[1]) : int(part[2] or len(content)) + 1]
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_HEAD = do_POST = do_GET

    def log_message(self, *_):
        pass
