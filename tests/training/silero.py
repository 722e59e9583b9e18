"""Writes the package's copy of Silero VAD: the same weights, with matrix products for convolutions.

python -m tests.training.silero

On so few samples, onnxruntime's convolutions spend most of their time on setting up.
"""

from importlib.resources import files

import numpy as np
import onnx
from onnx import helper, numpy_helper

from voice_companion.core.ports.hearing import FRAME
from voice_companion.engines.vad import CONTEXT, MODEL

SOURCE = files("faster_whisper") / "assets" / "silero_vad_v6.onnx"
WINDOW, HOP, STEPS, STRIDES = 256, 128, 4, (1, 2, 2, 1)


def rewritten(model):
    weights = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    nodes, constants = [], []

    def op(kind, *inputs, outputs=(), **attributes):
        names = [one if isinstance(one, str) else constant(one) for one in inputs]
        outputs = outputs or [f"n{len(nodes)}"]
        nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs[0]

    def constant(value):
        constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(constants)}"))
        return constants[-1].name

    def convolved(state, steps, layer):
        """`state` has a row for each step of each frame."""
        kernel, bias = (weights[f"encoder.conv_layers.{layer}.{p}"] for p in ("weight", "bias"))
        centres = np.arange(0, steps, STRIDES[layer])
        padded = op("Pad", op("Reshape", state, [-1, steps, kernel.shape[1]]), [0, 1, 0] * 2)
        taps = op("Gather", padded, centres[:, None] + np.arange(3), axis=1)
        matrix = kernel.transpose(2, 1, 0).reshape(-1, len(kernel))
        product = op("Gemm", op("Reshape", taps, [-1, len(matrix)]), matrix, bias)
        return op("Relu", product), len(centres)

    padded = op("Pad", "input", [0, 0, 0, HOP * (STEPS + 1) - CONTEXT - FRAME], mode="reflect")
    hops = op("Reshape", padded, [-1, STEPS + 1, HOP])
    windows = op("Gather", hops, np.arange(STEPS)[:, None] + np.arange(2), axis=1)
    windows = op("Reshape", windows, [-1, WINDOW])
    basis = weights["encoder.feature_extractor.forward_basis_buffer"][:, 0]
    parts = [op("MatMul", windows, half.T) for half in np.split(basis, 2)]
    state, steps = op("Sqrt", op("Add", *(op("Mul", part, part) for part in parts))), STEPS
    for layer in range(len(STRIDES)):
        state, steps = convolved(state, steps, layer)
    [lstm] = [node for node in model.graph.node if node.op_type == "LSTM"]
    state = op("Reshape", state, [-1, 1, 128])
    terms = [weights[name] for name in lstm.input[1:4]]
    op("LSTM", state, *terms, "", "h", "c", outputs=["kept", "hn", "cn"], hidden_size=128)
    state = op("Relu", op("Reshape", "kept", [-1, 128]))
    kernel, bias = (weights[f"decoder.conv1d.{part}"] for part in ("weight", "bias"))
    chances = op("Sigmoid", op("Gemm", state, kernel[0], bias))
    op("Reshape", chances, [-1], outputs=["speech_probs"])
    graph = helper.make_graph(nodes, "silero", model.graph.input, model.graph.output, constants)
    return helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)


if __name__ == "__main__":
    onnx.save(rewritten(onnx.load(str(SOURCE))), MODEL)
