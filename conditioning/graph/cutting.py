"""Taking a part out of an ONNX graph."""

from collections.abc import Iterable, Iterator, Set

from conditioning.graph.builder import Graph, Value
from conditioning.graph.schema import proto


def empty_like(source: Graph) -> Graph:
    """A graph with no nodes, of the same versions."""
    model = proto.ModelProto(ir_version=source.model.ir_version, producer_name="tts-conditioning")
    model.graph.name = "conditioning"
    model.opset_import.extend(source.model.opset_import)
    model.functions.extend(source.model.functions)
    return Graph(model)


def values_of(graph: Graph) -> set[Value]:
    return {name for node in graph.model.graph.node for name in node.output}


def copy_part(source: Graph, target: Graph, wanted: Iterable[Value], given: Set[Value]) -> None:
    """Add what computes `wanted` to `target`, which has the values `given` already."""
    whole, part = source.model.graph, target.model.graph
    needed, nodes = set(wanted), []
    for node in reversed(whole.node):  # ONNX keeps nodes in the order that they run.
        if any(name in needed and name not in given for name in node.output if name):
            nodes.append(node)
            needed.update(_reads(node))
    needed -= given
    part.node.extend(reversed(nodes))
    part.input.extend(each for each in whole.input if each.name in needed)
    part.initializer.extend(each for each in whole.initializer if each.name in needed)
    part.value_info.extend(each for each in whole.value_info if each.name in needed)
    target.weights |= {name: each for name, each in source.weights.items() if name in needed}


def _reads(node: "proto.NodeProto") -> Iterator[Value]:
    """A node's inputs, and what the bodies of an If or a Loop read."""
    yield from node.input
    for attribute in node.attribute:
        if attribute.type == proto.AttributeProto.GRAPH:
            for inner in attribute.g.node:
                yield from _reads(inner)
