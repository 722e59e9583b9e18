"""Cuts a model into its encoder and its vocoder. As a script, a Piper model: SOURCE.onnx FOLDER."""

import sys
from pathlib import Path

import onnx
import onnxruntime


def piper(source: Path, target: Path) -> None:
    model = onnx.load(source)
    graph = model.graph
    makers = {output: node for node in graph.node for output in node.output}
    # The vocoder is the only part that upsamples. It starts at the convolution before that.
    upsampling = [node for node in graph.node if node.op_type == "ConvTranspose"]
    roundings = [at for at, node in enumerate(graph.node) if node.op_type == "Ceil"]
    if not upsampling or len(roundings) != 1:
        raise ValueError("it is not a VITS model")
    first = upsampling[0]
    while first.op_type != "Conv":
        first = makers[first.input[0]]
    latent = first.input[0]
    target.mkdir()
    # The input "frames", unless it is 0, scales the sounds' lengths to that sum.
    make, rounding = onnx.helper.make_node, graph.node[roundings[0]]
    own, rounding.input[0] = rounding.input[0], "fitted"
    fitting = [
        make("ReduceSum", [own], ["own frames"]),
        make("Div", ["frames", "own frames"], ["fit"]),
        make("Mul", [own, "fit"], ["scaled"]),
        make("Cast", ["frames"], ["is fitted"], to=onnx.TensorProto.BOOL),
        make("Where", ["is fitted", "scaled", own], ["fitted"]),
    ]
    outputs = [latent, rounding.output[0]]
    for at, node in enumerate(fitting, roundings[0]):
        graph.node.insert(at, node)
    _save(model, [*graph.input, _floats("frames")], outputs, target / "encoder.onnx")
    speaker = [value for value in graph.input if value.name == "sid"]
    _save(model, [_floats(latent), *speaker], [graph.output[0].name], target / "decoder.onnx")


def kokoro(source: Path, target: Path) -> None:
    """The names of the graph's values are those of the pinned revision."""
    model = onnx.load(source)
    graph = model.graph
    names = {
        "/encoder/Clip_output_0": "lengths",
        "/encoder/Reshape_1_output_0": "energy",
        "/decoder/decoder/decode.3/Div_4_output_0": "latent",
        "/decoder/decoder/generator/Concat_3_output_0": "source",
    }
    nodes: list[onnx.NodeProto] = []
    # With no fixed shape, "speed" may differ from symbol to symbol.
    inputs = [value for value in graph.input if value.name != "speed"]
    inputs += map(_floats, ("speed", "pitch", "own_share"))
    encoder, vocoder = [*names.values()], ["waveform"]
    make = onnx.helper.make_node
    for node in graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(value, value) for value in values]
        nodes.append(node)
        if (result := node.output[0]) == "/encoder/Reshape_output_0":
            node.output[0] = "usual_pitch"
            nodes.append(make("Mul", ["usual_pitch", "pitch"], [result]))
        elif node.op_type == "ReduceMean" and node.name.startswith("/decoder/"):
            # Each layer normalises by a mean and a variance over the whole line, so no stretch
            # can be made by itself. These become `usual + own_share * (own - usual)`.
            own, usual = f"own {len(nodes)}", f"usual {len(nodes)}"
            node.output[0] = own
            nodes += [
                make("Sub", [own, usual], [f"{own} gap"]),
                make("Mul", [f"{own} gap", "own_share"], [f"{own} part"]),
                make("Add", [usual, f"{own} part"], [result]),
            ]
            inputs.append(_floats(usual))
            (vocoder if "/generator/" in node.name else encoder).append(own)
    graph.ClearField("node")
    graph.node.extend(nodes)
    target.mkdir()
    _save(model, inputs, encoder, target / "encoder.onnx")
    _save(model, [*inputs, *map(_floats, ("latent", "source"))], vocoder, target / "decoder.onnx")


def _save(
    model: onnx.ModelProto, inputs: list[onnx.ValueInfoProto], outputs: list[str], path: Path
) -> None:
    """The part of the model that lies between these inputs and outputs."""
    given, needed = {value.name for value in inputs}, set(outputs)
    nodes = []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - given:
            needed.update(node.input)
            nodes.append(node)
    graph = onnx.helper.make_graph(
        nodes[::-1],
        path.stem,
        [value for value in inputs if value.name in needed],
        [_floats(output) for output in outputs],
        [weights for weights in model.graph.initializer if weights.name in needed],
    )
    part = onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )
    # Folding the graph's thousands of constants here keeps that out of every start.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(part.SerializeToString(), options, ["CPUExecutionProvider"])


def _floats(name: str) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


if __name__ == "__main__":
    piper(Path(sys.argv[1]), Path(sys.argv[2]))
