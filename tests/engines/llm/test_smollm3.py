"""Getting SmolLM3 from a stand-in hub, where its checkpoint is a miniature with random weights."""

import asyncio
import hashlib
import json
import re
import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import numpy as np
from aiohttp import web
from safetensors.numpy import save

from tests.server import TINY_MODEL
from voice_companion.core.ports.chat import ChatRequest
from voice_companion.engines import hub
from voice_companion.engines.classifiers.needs import Need
from voice_companion.engines.llm import llama
from voice_companion.engines.llm.embedded import open_embedded
from voice_companion.engines.llm.exchange import Exchange
from voice_companion.engines.llm.model_file import SMOLLM3
from voice_companion.engines.llm.tool_step import ToolStep
from voice_companion.settings import Settings

FIND = f"from voice_companion.engines.llm.model_file import find; print(find({SMOLLM3!r}))"
TEMPLATE = """
{%- set system = messages[0].content if messages[0].role == "system" else "" -%}
{{- "" if "/system_override" in system else "Dated. " -}}
{{- system.replace("/no_think", "").replace("/system_override", "").strip() -}}
{%- for message in messages if message.role != "system" -%}|{{ message.content }}{%- endfor -%}
{{- "|" if "/no_think" in system else "|Thinking" -}}
"""


HARMONY = """
{%- for message in messages -%}
{{- "<|start|>" + message.role -}}
{{- "<|channel|>final" if message.role == "assistant" else "" -}}
{{- "<|message|>" + message.content + "<|end|>" -}}
{%- endfor -%}
{{- "<|start|>assistant" if add_generation_prompt else "" -}}
"""
"""As gpt-oss lays out a conversation."""


def miniature(template=TEMPLATE):
    tokenizer = json.loads(hub.download(TINY_MODEL, "tokenizer.json").read_bytes())
    words, width = len(tokenizer["model"]["vocab"]) + 1, 64
    tokenizer["added_tokens"].append({"id": words - 1, "content": "<think>", "special": False})
    tokenizer["model"]["merges"] = [merge.split(" ") for merge in tokenizer["model"]["merges"]]
    config = json.loads(hub.download(TINY_MODEL, "config.json").read_bytes())
    config |= {"model_type": "smollm3", "hidden_size": width, "intermediate_size": width}
    config |= {"num_hidden_layers": 1, "num_attention_heads": 2, "num_key_value_heads": 2}
    layer = {f"self_attn.{x}_proj": (width, width) for x in "qkvo"}
    layer |= {f"mlp.{x}_proj": (width, width) for x in ("gate", "up", "down")}
    layer |= {f"{x}_layernorm": width for x in ("input", "post_attention")}
    shards = {
        "a.safetensors": {"model.embed_tokens.weight": (words, width), "model.norm.weight": width},
        "b.safetensors": {f"model.layers.0.{name}.weight": shape for name, shape in layer.items()},
    }
    index = {"weight_map": {name: shard for shard, names in shards.items() for name in names}}
    random = np.random.default_rng(0).random
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "model.safetensors.index.json": json.dumps(index).encode(),
        "chat_template.jinja": template.encode(),
    } | {
        shard: save({name: random(shape, np.float32) for name, shape in shapes.items()})
        for shard, shapes in shards.items()
    }


@asynccontextmanager
async def serving(files, home):
    """Gives a function that finds the model in a new process."""

    async def file(request):
        if (body := files.get(request.match_info["name"])) is None:
            raise web.HTTPForbidden
        commit = request.match_info["revision"].replace("main", "a" * 40)
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}
        return web.Response(body=body, headers=headers)

    async def find():
        env = {name: str(home) for name in ("HOME", "HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME")}
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-c", FIND), env=env | {"HF_ENDPOINT": url}, stdout=-1, stderr=-1
        )
        path, log = await child.communicate()
        assert child.returncode == 0, log.decode()
        return Path(path.decode().strip())

    app = web.Application()
    app.router.add_get("/{owner}/{repo}/resolve/{revision}/{name}", file)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield find
    finally:
        await runner.cleanup()


async def test_ready_file_is_taken_where_the_hub_gives_it(tmp_path):
    async with serving({"SmolLM3-Q4_K_M.gguf": b"GGUF ready"}, tmp_path) as find:
        assert (await find()).read_bytes() == b"GGUF ready"


async def test_else_it_is_converted_leaves_no_source_and_neither_thinks_nor_dates(tmp_path):
    files = miniature()
    async with serving(files, tmp_path) as find:
        path = await find()
    assert await find() == path
    sizes = {file.stat().st_size for file in tmp_path.rglob("*") if file.is_file()}
    assert not sizes & {len(files["a.safetensors"]), len(files["b.safetensors"])}
    async with aclosing(llama.Llama(llama.prepare(Settings(llm_model=str(path))).process)) as model:
        said = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
        assert await model.template(said) == "Be kind.|Hi|"
        assert await model.template(said[1:]) == "|Hi|"
        assert len(await model.tokenize("<think>")) == 1


async def test_a_model_with_channels_is_put_in_the_one_for_speech(tmp_path):
    async with serving(miniature(HARMONY), tmp_path) as find:
        path = await find()
    async with aclosing(llama.Llama(llama.prepare(Settings(llm_model=str(path))).process)) as model:
        text = await model.template([{"role": "user", "content": "Hi"}])
    assert text.endswith("Hi<|end|><|start|>assistant<|channel|>final<|message|>")


async def test_a_question_about_tools_begins_with_what_was_read_at_start_up(tmp_path, monkeypatch):
    async def generate(_, body):
        prompts.append(body["prompt"])
        yield {"content": "none", "tokens_evaluated": 1, "tokens_predicted": 1}

    async with serving(miniature(), tmp_path) as find:
        prompts, path = [], await find()
    monkeypatch.setattr(llama.Llama, "generate", generate)
    async with aclosing(await open_embedded(Settings(llm_model=str(path)))) as model:
        await model.warm(ChatRequest([{"role": "user", "content": ""}]))
        await ToolStep(model._llama).confirms([Exchange(), Exchange("Call Jo")], Need.DEED)
    assert "stamps" in prompts[-2] and prompts[-1].startswith(prompts[-2])


async def test_a_doubt_leans_to_the_world_and_not_to_a_deed_and_both_have_an_example():
    class Model:
        async def template(self, messages):
            answers.update(one["content"] for one in messages if one["role"] == "assistant")
            return ""

        async def generate(self, body):
            leans.append(dict(body["logit_bias"]))
            allowed.update(re.findall(r'"(\w+)"', body["grammar"]))
            yield {"content": "none", "tokens_evaluated": 1, "tokens_predicted": 1}

    answers, allowed, leans = set(), set(), []
    for need in (Need.WORLD, Need.DEED):
        assert not await ToolStep(Model()).confirms([Exchange(), Exchange("Hm")], need)
    assert leans[0]["none"] < 0 and not leans[1]
    assert len(allowed) == 3 and allowed <= answers
