"""The process that runs llama.cpp's server, until its input ends.

It reads one JSON line of options and answers with one. It imports nothing of this package, so that
it can begin to load at once.
"""

import json
import os
import signal
import sys
import tempfile
from typing import Any


def main() -> None:
    # These reach the whole process group, while the server still has replies to finish.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    # Libraries print too, so only a copy of the output carries the answer.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if sys.platform != "win32":
        # The model gives way to the voice and the sockets.
        os.nice(5)
    options = json.loads(sys.stdin.readline())
    with tempfile.TemporaryDirectory() as scratch:
        try:
            server = _load(scratch, **options)
        except RuntimeError:
            return
        print(json.dumps([server.listening_address, scratch]), file=answers, flush=True)
        sys.stdin.read()
    # An orderly stop would wait for the batch in hand.
    os._exit(0)


def _load(
    scratch: str, *, model: str, key: str, threads: int, gpu_layers: int, slots: int, context: int
) -> Any:
    import xllamacpp

    has_gpu = gpu_layers != 0 and any(
        "GPU" in device["type"].name for device in xllamacpp.get_device_info()
    )
    params = xllamacpp.CommonParams()
    params.model.path = model
    # A mapped file would stay resident beside the weights that are repacked for this CPU.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    # Fitting the model to a GPU's memory takes a trial load.
    params.fit_params = has_gpu
    params.n_parallel, params.n_ctx = slots, slots * context
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.n_gpu_layers = gpu_layers
    # Work can be dropped only between batches, so on a CPU they are short.
    params.n_batch = params.n_ubatch = 512 if has_gpu else 16 * threads
    params.n_cache_reuse = 8
    if not has_gpu:
        # For a turn's few tokens, plain attention is the quicker on a CPU.
        params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.cache_ram_mib, params.cache_idle_slots = 0, False
    params.enable_reasoning = 0
    params.port, params.api_keys = 0, [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = 1
    params.slot_save_path = f"{scratch}{os.sep}"
    return xllamacpp.Server(params)


if __name__ == "__main__":
    main()
