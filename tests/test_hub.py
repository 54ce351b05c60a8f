"""Downloads and the cache, against a small hub on this machine."""

import functools
import hashlib
import json
import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fixtures
import pytest
from helpers import run_python
from huggingface_hub import scan_cache_dir

from conditioning.checkpoint.catalog import catalog

OLD, NEW = "a" * 40, "b" * 40
# The names of release 0.1.
RELEASED = """
irodori-v1 irodori-v2 irodori-v2-voicedesign irodori-v3 irodori-v3-voicedesign irodori-v4
irodori-v4.1 irodori irodori-v4.1-mf irodori-v4-large pocket-tts flan-t5-small flan-t5-base
pocket-tts/dutch pocket-tts/dutch_24l pocket-tts/english pocket-tts/english_18m_2026-10
pocket-tts/english_18m_refl_2026-10 pocket-tts/english_2026-01 pocket-tts/english_2026-04
pocket-tts/english_2026-04_24l pocket-tts/english_2026-09 pocket-tts/english_2026-09_2
pocket-tts/english_2026-09_24l pocket-tts/english_2026-10 pocket-tts/english_2m_2026-10
pocket-tts/english_2m_refl_2026-10 pocket-tts/english_7m_2026-10
pocket-tts/english_7m_refl_2026-10 pocket-tts/english_drifting_26-09 pocket-tts/french
pocket-tts/french_24l pocket-tts/german pocket-tts/german_24l pocket-tts/italian
pocket-tts/italian_24l pocket-tts/portuguese pocket-tts/portuguese_24l pocket-tts/spanish
pocket-tts/spanish_24l
""".split()  # noqa: SIM905
LOAD = """
import os, sys, time, warnings, conditioning
time.sleep = lambda seconds: None
warnings.showwarning = lambda message, *_: "cached commit" in str(message) and print(message)
if sys.argv[2:]:
    sys.addaudithook(lambda event, _: event.startswith("socket.") and print("network:", event))
try:
    model = conditioning.load(sys.argv[1], device="cpu", revision=os.environ.get("REVISION"))
    print(model.condition("the cat").states.shape[2])
except (OSError, ValueError) as error:
    kinds = (FileNotFoundError, PermissionError, ValueError)
    print(next(kind.__name__ for kind in kinds if isinstance(error, kind)), error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(f"{self.command} {self.path}")
        listing = re.match(r"/api/models/([^/]+/[^/?]+)(?:/revision/([^/?]+))?", self.path)
        file = re.match(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", self.path)
        if not (listing or file):
            return self.answer(404, {})
        repo, revision = (listing or file).group(1, 2)
        if self.server.failures:
            return self.fail(*self.server.failures.pop())
        if repo == "org/gated":
            return self.answer(403, {"X-Error-Code": "GatedRepo"})
        if repo not in self.server.repos:
            return self.answer(404, {"X-Error-Code": "RepoNotFound"})
        commit = self.server.head if revision == "main" else revision
        if len(commit) != 40:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        files = self.server.commits.get(commit, self.server.repos[repo])
        if listing:
            info = {"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            return self.answer(200, {}, json.dumps(info).encode())
        if file[3] not in files:
            return self.answer(404, {"X-Error-Code": "EntryNotFound"})
        content = files[file[3]].read_bytes()
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}
        return self.answer(200, headers, content)

    do_HEAD = do_GET

    def fail(self, status, message=""):
        if status is None:
            return time.sleep(1.2)
        return self.answer(status, {"X-Error-Message": message})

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
    server.repos, server.commits, server.head = {}, {}, OLD
    server.requests, server.failures = [], []
    server.cache = tmp_path / "cache" / "hub"
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
    environment |= {"HF_HOME": str(tmp_path / "cache")}
    server.run = lambda *arguments, **more: run_python(*arguments, env=environment | more)
    server.load = functools.partial(server.run, LOAD)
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
    assert re.match("FileNotFoundError org/none was not found", hub.load("org/none"))
    assert "not in the cache" in hub.load("flan-t5-small", HF_HUB_OFFLINE="1")
    hub.repos["org/model"] = {}
    assert "has no revision 'v9'" in hub.load("org/model", REVISION="v9")
    hub.repos["google/flan-t5-small"] = {}
    assert 'pass revision="main" for the newest' in hub.load("flan-t5-small")


def test_a_branch_stays_at_its_cached_commit_until_it_is_named(hub, folders):
    hub.repos["org/model"] = {}
    hub.commits = {OLD: files_of(folders / "t5"), NEW: files_of(folders / "v4")}
    assert hub.load("org/model") == "32\n"
    hub.head = NEW
    assert hub.load("org/model", "watch the network") == "32\n"
    assert hub.load("org/model", REVISION="main", HF_HUB_OFFLINE="1") == "32\n"
    hub.failures = [(503,)] * 99
    assert re.fullmatch(f".*{OLD}.*HTTP 503.*\n32\n", hub.load("org/model", REVISION="main"))
    hub.failures = []
    assert hub.load("org/model", REVISION="main") == "24\n"
    assert hub.load("org/model", "watch the network") == "24\n"
    assert hub.load("org/model", "watch the network", REVISION=OLD) == "32\n"
    assert not scan_cache_dir(hub.cache).warnings


def test_known_files_need_no_listing(hub, folders):
    code = """
import sys
from conditioning.checkpoint.hub import Repo
repo = Repo("org/model", sys.argv[1] or None, ["config.json"], update=not sys.argv[2:])
print(repo.has("config.json"), repo.has("other"), repo.path("config.json").parent.name)
"""
    hub.repos["org/model"] = files_of(folders / "t5")
    assert hub.run(code, "") == f"True False {OLD}\n"
    hub.head = NEW
    assert hub.run(code, "main", "do not update") == f"True False {OLD}\n"
    assert hub.run(code, "main") == f"True False {NEW}\n"
    assert not [request for request in hub.requests if "/api/models" in request]


@pytest.mark.parametrize("source", ["org/model", "flan-t5-small"], ids=["listing", "file"])
class TestAHubInTrouble:
    @pytest.mark.parametrize("failure", [(503,), (429,), (None,)], ids=["503", "429", "time-out"])
    def test_one_failure_is_retried(self, hub, folders, source, failure):
        hub.repos = dict.fromkeys(["org/model", "google/flan-t5-small"], files_of(folders / "t5"))
        hub.failures = [failure]
        assert hub.load(source, HF_HUB_ETAG_TIMEOUT="1") == "32\n"
        assert not hub.failures

    def test_a_rejected_token(self, hub, source):
        hub.failures = [(401, "The token is expired")] * 99
        shown = hub.load(source, HF_TOKEN="hf_made_up")
        assert re.match("PermissionError .*rejected your token.*The token is expired", shown)
        assert "hf_made_up" not in shown

    def test_too_many_requests(self, hub, source):
        hub.failures = [(429, "Wait a minute")] * 99
        shown = hub.load(source)
        assert "HTTP 429 Too Many Requests: Wait a minute" in shown
        assert "check the name" not in shown


def test_a_time_out_is_named(hub):
    hub.failures = [(None,)] * 99
    assert "timed out" in hub.load("org/model", HF_HUB_ETAG_TIMEOUT="1")


def test_nothing_of_ours_goes_into_the_hubs_cache(hub, folders):
    hub.repos = {"org/pickle": {"pytorch_model.bin": None}, "org/model": files_of(folders / "t5")}
    assert "pickle file" in hub.load("org/pickle")
    assert hub.load("org/model") == "32\n"
    cache = scan_cache_dir(hub.cache)
    assert not cache.warnings
    (repo,) = cache.repos
    assert {path.name for path in repo.repo_path.iterdir()} == {"blobs", "refs", "snapshots"}


def test_a_cache_without_our_listing_loads(hub, folders):
    hub.repos["org/model"] = files_of(folders / "onnx")
    assert hub.load("org/model") == "8\n"
    shutil.rmtree(hub.cache.parent / "assets")
    assert hub.load("org/model", HF_HUB_OFFLINE="1") == "8\n"  # as another program leaves it
    fixtures.write_json(
        hub.cache / "models--org--model" / f"files-{OLD}.json", sorted(hub.repos["org/model"])
    )
    assert hub.load("org/model", "watch the network") == "8\n"  # as release 0.1 leaves it


def test_the_catalog():
    assert catalog()["irodori"].name == "irodori-v4.1"
    assert catalog()["pocket-tts"].name == "pocket-tts/english"
    for model in catalog().values():
        for files in (model.weights, model.tokenizer):
            assert files.revision is None or re.fullmatch("[0-9a-f]{40}", files.revision)
    for name in RELEASED:
        model = catalog()[name]
        assert model.weights.revision or model.name == "irodori-v1"
        assert model.tokenizer.revision


def test_onnx_runtime_telemetry_is_off_before_it_starts(folders):
    code = """
import os, sys, conditioning
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
                 and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
conditioning.load(sys.argv[1])
"""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ORT_")}
    assert run_python(code, folders / "t5", env=environment) == "1\n"


def test_a_time_out_of_never(hub, folders):
    hub.repos["org/model"] = files_of(folders / "t5")
    never = dict.fromkeys(("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"), "1500000000")
    assert hub.load("org/model", **never) == "32\n"
