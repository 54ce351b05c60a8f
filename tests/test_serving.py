"""A model that stays alive: threads, many calls, workers and memory caps."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import PEAK_MB, run_python

import conditioning

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and fork")


@pytest.mark.parametrize("family", ["pocket", "irodori", "v4", "onnx"])
def test_eight_threads_get_the_single_thread_results(folders, family, device):
    shared, alone = (conditioning.load(folders / family, device=device) for _ in range(2))
    batches = [[*TEXTS[: i % 7], "a</s>" * (i % 3)] for i in range(160)]

    def work(model, texts):
        return (model.caption or model).embed(texts), model.condition(texts).states

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(work, [shared] * len(batches), batches))
    for texts, result in zip(batches, results, strict=True):
        assert all(map(np.array_equal, result, work(alone, texts)))


@on_linux
def test_10000_calls_run_in_flat_memory(folders):
    # By call 5,000 the tokenizers library has filled its bounded cache.
    code = f"""
import random, sys, conditioning
model, chance = conditioning.load(sys.argv[1], device="cpu"), random.Random(0)
for call in range(1, 10_001):
    rows = range(chance.randrange(6))
    model.condition([f"{{call}} " + "a " * chance.randrange(60) for _ in rows])
    if call in (5000, 10_000):
        print({PEAK_MB})
"""
    early, late = map(float, run_python(code, folders / "irodori").split())
    assert late - early < 3


@on_linux
def test_the_memory_of_one_long_text_is_given_back(folders):
    code = f"""
import sys, conditioning
model = conditioning.load(sys.argv[1], device="cpu")
for text in ("a", "a " * 4000):
    result = model.condition(text)
    print({PEAK_MB.replace("VmHWM", "VmRSS")})
print({PEAK_MB})
"""
    before, after, peak = map(float, run_python(code, folders / "t5").split())
    assert peak - before > 400
    assert after - before < 40


@on_linux
def test_a_tables_result_is_reused_only_once_nothing_refers_to_it(model):
    pocket = model("pocket")
    first = pocket.condition(["a cat"] * 100, 2000).states
    address, view, expected = first.ctypes.data, first[3, :9].T, first[3, :9].T.copy()
    del first
    second = pocket.condition(["the ferry"] * 100, 2000).states
    assert np.array_equal(view, expected)
    del view
    third = pocket.condition(["the ferry"] * 100, 2000).states
    assert third.ctypes.data == address != second.ctypes.data
    assert not third.base.flags.owndata  # The C library may give the same address by chance.
    assert np.array_equal(third, second)


WORKERS = """
import multiprocessing, os, sys
import numpy, conditioning

def work(model):
    return model.embed(["the cat"] * 1000)[0]

if __name__ == "__main__":
    model = conditioning.load(sys.argv[1], device="cpu")
    expected = work(model)
    for method in ("spawn", "fork"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            assert all(numpy.array_equal(each, expected) for each in pool.map(work, [model] * 2))
    for uses_it in (True, False):  # A child inherits the model, and ends as a program does.
        if os.fork() == 0:
            sys.exit(uses_it and not numpy.array_equal(work(model), expected))
        assert os.wait()[1] == 0
    assert numpy.array_equal(work(model), expected)
    print("done")
"""


@on_linux
@pytest.mark.parametrize("family", ["irodori", "onnx"])
def test_workers_under_spawn_and_fork(folders, tmp_path, family):
    script = tmp_path / "workers.py"
    script.write_text(WORKERS)
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    assert run_python(code, script, folders / family) == "done\n"


@on_linux
def test_limits_hold_under_a_memory_cap(folders):
    code = """
import resource, sys, conditioning
model = conditioning.load(sys.argv[1], device="cpu")
model.condition(["a", "a cat"])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
for arguments in [("a" * 50_000_000,), (["a"] * 900, 200_000), ("a " * 9000,), ("a " * 8000,)]:
    try:
        model.condition(*arguments)
    except (ValueError, MemoryError) as error:
        print(error)
print(model.condition("a").states.shape[2])
"""
    lines = run_python(code, folders / "t5").splitlines()
    causes = ["limit of 5,000,000", "limit of 16 GiB", "limit is 8192", "no memory to encode", "32"]
    for line, cause in zip(lines, causes, strict=True):
        assert cause in line


def test_the_ray_example(model, folders, tmp_path):
    pytest.importorskip("ray")
    pandas = pytest.importorskip("pandas")
    pandas.DataFrame({"text": TEXTS * 20}).to_parquet(tmp_path / "in.parquet")
    script = Path(__file__).parent.parent / "docs/examples/ray_corpus.py"
    code = "import runpy, sys; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    run_python(code, script, folders / "irodori", tmp_path / "in.parquet", tmp_path / "out")
    table = pandas.read_parquet(tmp_path / "out")
    assert sorted(table.text) == sorted(TEXTS * 20)
    for row in table.itertuples():
        states = np.frombuffer(row.states, np.float32).reshape(row.tokens, -1)
        np.testing.assert_allclose(
            states, model("irodori").condition(row.text).states[0], atol=1e-4
        )
