"""How a built-in encoder is run on each kind of device. The CPU can run any plan."""

import os
from dataclasses import dataclass, replace

from conditioning.common.limits import MAX_SHARED_WIDTH
from conditioning.graph.attention import WIDTH_MULTIPLE
from conditioning.runtime.devices import Device

_CUDA_OPTIONS = {"graphs", "overlap"}


@dataclass(frozen=True)
class Plan:
    piece_tokens: int
    fused: bool = False  # the graph with the fewest kernel launches
    multiple: int = 1  # of a row's width
    one_row: int = 0  # so many tokens are not spread over several rows
    graphs: bool = False
    overlap: bool = False


# A piece is about what stays in the cache between operators, or enough to fill a GPU.
CPU_PLAN = Plan(1024)
CUDA_PLAN = Plan(16_384, fused=True, multiple=WIDTH_MULTIPLE, one_row=MAX_SHARED_WIDTH)


def plan_for(device: Device) -> Plan:
    names = set(os.environ.get("CONDITIONING_CUDA", "").replace(",", " ").split())
    if unknown := names - _CUDA_OPTIONS:
        raise ValueError(f"CONDITIONING_CUDA takes graphs and overlap, not {', '.join(unknown)}")
    if not device.is_cuda:
        return CPU_PLAN
    return replace(CUDA_PLAN, graphs="graphs" in names, overlap="overlap" in names)
