"""What each family launches: where, how often, and on what grids."""

import math

import pytest

# For one short text through the small models, in float32 and float16.
LAUNCHES = {
    "irodori": (42, 61),
    "v4": (72, 94),
    "v4-gemma": (76, None),
    "modernbert": (52, 62),
    "t5": (46, 52),
}
# ONNX Runtime then refuses a graph with any node that CUDA does not take.
ONLY_CUDA = """
from conditioning.runtime import session
plain_options = session.session_options
def session_options():
    options = plain_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    return options
session.session_options = session_options
"""
ONE_TEXT = """
for name, source, precision in {cases}:
    step(f"{{name}}-load")
    model = load(source, precision=precision)
    model.condition("A cat.")
    step(name)
    model.condition("A cat woke up.")
    step(f"{{name}}-on-device")
    model.condition("A cat woke up.", 256, on_device=True)
    step("close")
    model.close()
"""
CASES = [
    (f"{family}-{precision}", family, precision)
    for family, counts in LAUNCHES.items()
    for precision, count in zip(("float32", "float16"), counts, strict=True)
    if count
]
each_case = pytest.mark.parametrize(("name", "family", "precision"), CASES)


@pytest.fixture(scope="module")
def plain(record):
    return record(ONLY_CUDA + ONE_TEXT.format(cases=CASES)).steps


@pytest.fixture(scope="module")
def replayed(record):
    return record(ONE_TEXT.format(cases=CASES), "graphs").steps


@each_case
def test_every_node_is_on_cuda_in_few_launches(plain, name, family, precision):
    events = plain[name]
    assert len(events.launches) == LAUNCHES[family][precision == "float16"]
    assert events.of("launch", kernel="attention_kernel_batched_impl")
    assert not [each for each in events.of("launch") if "Softmax" in each["kernel"]]
    # Only results come back: the states, and the sum that tells of an overflow.
    assert len(events.of("memcpy", "memcpyasync", kind="D2H")) == 1 + (precision == "float16")
    assert not events.of("malloc")


@each_case
def test_products_accumulate_in_float32_without_tf32(plain, name, family, precision):
    products = plain[name].of("gemm")
    assert {each["compute"] for each in products} == {"68"}  # CUBLAS_COMPUTE_32F
    assert {each["math"] for each in products.of("gemm", type="0")} <= {"0"}


@each_case
def test_a_replay_is_one_launch(replayed, name, family, precision):
    for events in (replayed[name], replayed[f"{name}-on-device"]):
        assert [each["event"] for each in events.launches] == ["graphlaunch"]
        assert not events.of("begincapture")
    assert len(replayed[name].of("memcpy", "memcpyasync", kind="H2D")) == 1
    captured = {
        each.get("kind", each["event"]) for each in replayed[f"{name}-load"] if "capture" in each
    }
    assert captured <= {"launch", "gemm", "call", "D2D"}  # No allocation, wait or upload.


def assert_full_size(record, source, launches, weight_bytes):
    steps = record(ONE_TEXT.format(cases=[("text", source, "float32")])).steps
    assert len(steps["text"].launches) <= launches
    assert steps["text-load"].peak_bytes <= 1.15 * weight_bytes


@pytest.mark.parametrize(("name", "launches"), [("irodori-v3", 180), ("irodori-v4", 380)])
def test_full_size_irodori(record, reference, name, launches):
    size = (reference / name / "model.safetensors").stat().st_size
    assert_full_size(record, str(reference / name), launches, size)


@pytest.mark.hub
def test_flan_t5_small(record):
    assert_full_size(record, "flan-t5-small", 109, weight_bytes=4 * 35_332_800)


def uncovered(events):
    """The launches of Gather and Clip, which take a thread for each element, with too few."""
    launches = [e for e in events.of("launch") if e["kernel"] in ("_GatherKernel", "_Clip")]
    assert launches
    return [
        each
        for each in launches
        if math.prod(map(int, f"{each['grid']},{each['block']}".split(",")))
        < int(each["args"].rpartition(",")[2])
    ]


def test_grids_cover_their_elements(record, command, folders, tmp_path):
    export = tmp_path / "t5.onnx"
    command("export", "--model", folders / "t5", "--output", export)
    code = f"""
from conditioning.runtime import plans
def run(name, model, widest=8192):
    step(name)
    for rows, width in [(35, 411), (39, 411), (27, 599), (7, 2049), (1, 4097), (1, 8191)]:
        model.condition(tokens(rows, min(width, widest)))
run("t5", load("t5"))
run("modernbert", load("modernbert"), 599)
run("export", load({str(export)!r}, tokenizer="t5", rules="t5"))
plans.CUDA_PLAN = plans.Plan(16_384)
run("unrounded", load("t5"))
"""
    steps = record(code).steps
    assert {name for name, events in steps.items() if uncovered(events)} == {"unrounded"}
