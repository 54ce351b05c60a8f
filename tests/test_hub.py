"""Downloads and the cache, against a small hub on this machine."""

import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fixtures
import pytest
from helpers import run_python

from conditioning.checkpoint.catalog import catalog

COMMIT = "a" * 40
LOAD = """
import sys, conditioning
if sys.argv[2:]:
    sys.addaudithook(lambda event, _: event.startswith("socket.") and print("network:", event))
try:
    print(conditioning.load(sys.argv[1], device="cpu").condition("the cat").states.shape[2])
except OSError as error:
    print(type(error).__name__, error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(f"{self.command} {self.path}")
        listing = re.match(r"/api/models/([^/]+/[^/?]+)", self.path)
        file = re.match(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", self.path)
        repo = (listing or file or [None, None])[1]
        if repo == "org/gated":
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        if repo not in self.server.repos:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        files = self.server.repos[repo]
        if listing:
            info = {"id": repo, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}
            return self.answer(200, {}, json.dumps(info).encode())
        if file[3] not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound"})
        content = files[file[3]].read_bytes()
        commit = file[2] if len(file[2]) == 40 else COMMIT
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}
        return self.answer(200, headers, content)

    do_HEAD = do_GET

    def answer(self, status, headers, content=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.repos, server.requests = {}, []
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    environment |= {"HF_HOME": str(tmp_path / "cache")}
    server.load = lambda *arguments, **more: run_python(LOAD, *arguments, env=environment | more)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def files_of(folder):
    return {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}


def downloads(hub):
    return sorted(
        r.partition("/resolve/")[2] for r in hub.requests if re.match("GET .*/resolve/", r)
    )


@pytest.mark.parametrize(("family", "dim"), [("t5", 32), ("v4", 24), ("onnx", 8), ("pocket", 24)])
def test_downloads_what_it_uses_then_never_asks_again(hub, folders, family, dim):
    files = files_of(folders / family)
    hub.repos["org/model"] = files | {"pytorch_model.bin": None, "README.md": None}
    assert hub.load("org/model") == f"{dim}\n"
    assert sorted(name.partition("/")[2] for name in downloads(hub)) == sorted(files)
    assert hub.load("org/model", "watch the network") == f"{dim}\n"


def test_a_catalog_name_gets_its_pinned_files(hub, folders):
    record = catalog()["irodori-v3"]
    hub.repos = dict.fromkeys(
        [record.weights.repo, record.tokenizer.repo], files_of(folders / "irodori")
    )
    assert hub.load("irodori-v3") == "32\n"
    pinned = (record.weights, record.tokenizer)
    assert downloads(hub) == sorted(f"{f.revision}/{name}" for f in pinned for name in f.names)
    assert hub.load("irodori-v3", "watch the network") == "32\n"


def test_the_tokenizer_that_the_metadata_names(hub, folders, tmp_path, spec):
    folder = fixtures.write_irodori(tmp_path / "tuned", spec, text_tokenizer_repo="org/tokenizer")
    assert hub.load(folder, "watch the network") == "32\n"  # The one beside the weights wins.
    (folder / "tokenizer.json").unlink()
    assert "no tokenizer beside it" in hub.load(folder)
    hub.repos["org/tokenizer"] = files_of(folders / "irodori")
    assert hub.load(folder) == "32\n"


def test_errors_name_the_cause(hub):
    assert re.match("PermissionError org/gated is gated.*hf auth login", hub.load("org/gated"))
    assert re.match("NotFoundError org/none was not found", hub.load("org/none"))
    assert "not in the cache" in hub.load("flan-t5-small", HF_HUB_OFFLINE="1")


def test_the_catalog():
    assert catalog()["irodori"].name == "irodori-v4.1"
    assert catalog()["pocket-tts"].name == "pocket-tts/english"
    for model in catalog().values():
        if model.name != "irodori-v1":
            assert re.fullmatch("[0-9a-f]{40}", model.weights.revision)
        assert re.fullmatch("[0-9a-f]{40}", model.tokenizer.revision)


def test_onnx_runtime_telemetry_is_off_before_it_starts(folders):
    code = """
import os, sys, conditioning
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
conditioning.load(sys.argv[1])
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    assert run_python(code, folders / "t5", env=environment) == "1\n"
