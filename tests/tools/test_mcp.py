import asyncio
import json
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.daemons import children_with
from tests.server import free_port, running, until
from tests.standins.chat import calls
from tests.tools.prompts import offered, results
from voice_companion import StartupError
from voice_companion.engines.tools import mcp_servers
from voice_companion.engines.tools.mcp_config import ServerConfig, read_servers

SERVER = str(Path(__file__).with_name("mcp_server.py"))


async def test_servers_answer_over_stdio_and_http_and_a_dead_one_comes_back(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPANION_LLM_API_KEY", "sk-123")
    port, config = free_port(), tmp_path / "mcp.json"
    servers = {
        "near": {"command": sys.executable, "args": [SERVER], "env": {"SOURCE": "stdio"}},
        "far": {"url": f"http://127.0.0.1:{port}/mcp", "headers": {"Authorization": "Bearer k"}},
        "missing": {"command": str(tmp_path / "nothing")},
    }
    config.write_text(json.dumps({"mcpServers": servers}), "utf-8-sig")

    async def ask(name, harbour):
        server.chat.then(calls((name, {"harbour": harbour})))
        events = await (await server.hello()).turn("How high is the tide?")
        assert events[-1]["status"] == "completed"
        return results(server.chat.prompt)[0]

    async def has(name):
        async def is_offered():
            await (await server.hello()).turn("Hi")
            await asyncio.sleep(0.2)
            return name in offered(server.chat.requests[-1])

        await until(is_offered)

    async with running(mcp_config=config, tts="none", turns_per_minute=1000) as server:
        await has("near_set_reminder")
        far = await asyncio.create_subprocess_exec(
            sys.executable, SERVER, str(port), env={"SOURCE": "HTTP"}
        )
        try:
            assert await ask("tide_height", "Brest") == "Brest: 3 m, says stdio, who knows []"
            assert "may or may not" in await ask("tide_height", "Atlantis")
            await has("far_tide_height")
            assert "says HTTP" in await ask("far_tide_height", "Brest")
        finally:
            far.kill()
            await far.wait()
        assert "says HTTP" not in await ask("far_tide_height", "Brest")
        await has("tide_height")
        assert "says stdio" in await ask("tide_height", "Brest")


@pytest.mark.parametrize("instead", [ConnectionError, None])
async def test_a_stop_that_the_library_turns_into_something_else_still_stops(monkeypatch, instead):
    async def listed(_):
        if not asked.is_set():
            asked.set()
            with suppress(asyncio.CancelledError):
                await asyncio.Future()
            if instead:
                raise instead
        return []

    asked = asyncio.Event()
    monkeypatch.setattr(mcp_servers, "_listed", listed)
    monkeypatch.setattr(mcp_servers, "LOOK_EVERY_S", 0.01)
    config = ServerConfig(command=sys.executable, args=[SERVER])
    job = asyncio.create_task(mcp_servers.McpTools({"near": config}, ()).run())
    await asked.wait()
    job.cancel()
    await until(job.done)
    assert job.cancelled() and not children_with(SERVER)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ('{"mcpServers": ', "is not JSON"),
        ('{"servers": {}}', "mcpServers"),
        ('{"mcpServers": {"a": {"env": {"KEY": "sk-123"}}}}', "a command or a url"),
    ],
)
def test_a_bad_file_is_named_with_its_fault_and_without_its_keys(tmp_path, text, cause):
    if text:
        (tmp_path / "mcp.json").write_text(text)
    with pytest.raises(StartupError, match=f"COMPANION_MCP_CONFIG.*{cause}") as raised:
        read_servers(tmp_path / "mcp.json")
    assert "sk-123" not in str(raised.value)
