"""Each thing that can be wrong with a machine is named, and `auto` then takes the CPU."""

import re

import fixtures
import pytest

BOTH = """
attempt(lambda: load("irodori", "auto").condition("A cat.").states.any())
attempt(lambda: load("irodori", "cuda"))
"""


@pytest.mark.parametrize(
    ("machine", "cause", "starts_cuda"),
    [
        ({"no_cudnn": True}, "libcudnn.* Install the extra `cuda`", False),
        ({"driver": 12_080}, r"up to 12\.8.* Update the driver, or .*<1\.27", False),
        ({"gpus": 0}, "no usable GPU.*CUDA_VISIBLE_DEVICES", True),
        ({"no_kernel_image": True, "capability": 70}, "no CUDA code for this GPU", True),
    ],
)
def test_auto_takes_the_cpu_and_cuda_names_the_cause(record, machine, cause, starts_cuda):
    recording = record(BOTH, **machine)
    assert recording.lines[0] == "True"  # The recorder's GPU would give zeros.
    assert re.match(f'DeviceError: device="cuda" does not start: .*{cause}', recording.lines[1])
    assert bool(recording.events.of("cuInit")) == starts_cuda


def test_a_gpu_that_is_not_there(record):
    (line,) = record('attempt(lambda: load("irodori", "cuda:2"))', gpus=2).lines
    assert "CUDA sees 2 GPU(s)" in line


def test_a_gpu_that_is_full_from_the_start(record):
    assert [line.partition(":")[0] for line in record(BOTH, memory=0).lines] == ["MemoryError"] * 2


def test_running_out_of_memory(record, spec, tmp_path):
    fixtures.write_onnx(tmp_path, spec, {"input_ids": "int64"}, rows=3 << 20)
    code = f"""
import ctypes
model = load("t5")
attempt(lambda: model.condition(tokens(1, 4000)))
attempt(lambda: model.condition(tokens(1, 4000), on_device=True))
attempt(lambda: model.condition(["A"] * 1000, 1000, on_device=True))
attempt(lambda: load({str(tmp_path)!r}))
print(model.condition("A cat.").states.any())
with driver.using(0):
    while not driver.library().cuMemAlloc_v2(ctypes.byref(ctypes.c_void_p()), 4096):
        pass
attempt(lambda: load("irodori", "auto"))
"""
    kinds = [line.partition(":")[0] for line in record(code, memory=64).lines]
    assert kinds == [*["MemoryError"] * 4, "False", "MemoryError"]


def test_a_table_that_is_too_small_is_refused_on_cuda_too(record, spec, tmp_path):
    fixtures.write_onnx(tmp_path, spec, {"input_ids": "int64"}, rows=100)
    (line,) = record(f"attempt(lambda: load({str(tmp_path)!r}))").lines
    assert re.match("FormatError: .* may not fit its table", line)
