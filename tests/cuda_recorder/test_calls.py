"""What calls do to the GPU and to the process: waits, memory, the current GPU, and forks."""

import pytest


@pytest.mark.parametrize("options", ["", "graphs"])
def test_a_result_is_written_only_after_a_wait_for_the_whole_gpu(record, options):
    code = """
for family in ("irodori", "pocket", "onnx"):
    step("load")
    model = load(family)
    dropped = model.condition("A cat.", on_device=True).states.data_ptr()
    step(family)
    states, mask = model.condition("A cat.", on_device=True)
    print(hex(states.data_ptr()), hex(mask.data_ptr()), states.data_ptr() == dropped)
    del states, mask
"""
    recording = record(code, options)
    for family, line in zip(("irodori", "pocket", "onnx"), recording.lines, strict=True):
        *addresses, is_reused = line.split()
        assert is_reused == "True"  # So PyTorch could still have been reading it.
        events = recording.steps[family]
        for address in addresses:
            writes = [i for i, each in enumerate(events) if address in " ".join(each.values())]
            kinds = [each["event"] for each in events]
            assert "devicesync" in kinds[: writes[0]]
            assert "streamsync" in kinds[writes[-1] :]


def test_long_texts_do_not_share_a_piece_and_their_memory_is_given_back(record):
    code = """
model = load("t5")
for rows in (1, 2):
    step(rows)
    model.condition(tokens(rows, 8191))
step("close")
model.close()
"""
    steps = record(code).steps
    assert steps["1"].peak_bytes > 1 << 30
    assert steps["2"].peak_bytes < 1.1 * steps["1"].peak_bytes
    assert int(steps["2"].of("malloc", "free")[-1]["used"]) < 100 << 20
    assert int(steps["close"].of("free")[-1]["used"]) == 0


@pytest.mark.parametrize("options", ["", "graphs"])
def test_the_thread_keeps_its_gpu(record, options):
    code = """
driver.start()
with driver.using(2):
    print(load("irodori", "auto").device)
    for family in ("irodori", "pocket", "onnx"):
        step(family)
        model = load(family, "cuda:1")
        seen = [driver.current_gpu()]
        for on_device in (False, True):
            result = model.condition("A cat.", on_device=on_device)
            seen.append(driver.current_gpu())
        model.close()
        del result
        print({*seen, driver.current_gpu()})
"""
    recording = record(code, options, gpus=3)
    assert recording.lines == ["cuda:2", "{2}", "{2}", "{2}"]
    for events in recording.steps.values():
        assert {each["dev"] for each in events.of("launch", "memcpy", "devicesync")} == {"1"}


def test_a_table_starts_cuda_only_for_on_device(record):
    code = """
def in_a_child(action):
    if os.fork() == 0:
        attempt(action)
        os._exit(0)
    os.wait()

step("host")
model = load("pocket", "auto")
model.condition("A cat.")
step("device")
in_a_child(lambda: model.condition("A cat.", on_device=True).states.device_name())
print(model.condition("A cat.", on_device=True).states.device_name(), model.device, flush=True)
in_a_child(lambda: load("pocket", "auto").embed("A").shape == model.embed("A").shape)
in_a_child(lambda: model.condition("A cat.", on_device=True))
"""
    recording = record(code)
    assert recording.steps["host"] == []
    assert recording.lines[:3] == ["cuda", "cuda cuda", "True"]
    assert "spawn" in recording.lines[3]


def test_empty_batches(record):
    code = """
for family in ("irodori", "pocket", "onnx"):
    print([each.shape() for each in load(family).condition([], 4, on_device=True)])
"""
    assert record(code).lines == [f"[[0, 4, {dim}], [0, 4]]" for dim in (32, 24, 8)]
