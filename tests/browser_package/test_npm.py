"""The packed package in a strict TypeScript app that Vite builds."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from playwright.async_api import expect

from tests.browser_package.rig import OtherOrigin
from tests.pictures.rig import CAT, parts
from tests.session.listening import sounds
from tests.standins.chat import calls
from tests.web.rig import record
from voice_companion.transports.native import schema

PACKAGE = schema.PACKAGE_TYPES.parent


def run(folder, *command):
    """Gives the output of a command that failed, and else nothing."""
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return ended.stdout + ended.stderr + "failed" if ended.returncode else ""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm") / "app"
    shutil.copytree(Path(__file__).with_name("app"), folder)
    assert run(folder, "npm", "pack", PACKAGE) == ""
    [tarball] = folder.glob("*.tgz")
    quiet = ("--no-audit", "--no-fund", "--no-update-notifier")
    assert run(folder, "npm", "install", *quiet, tarball) == ""
    return folder


def test_the_package_has_the_servers_version_and_protocol():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert json.loads((PACKAGE / "package.json").read_text())["version"] == project["version"]
    assert schema.PACKAGE_TYPES.read_text("utf-8") == schema.typescript(), (
        "python -m voice_companion.transports.native.schema docs"
    )


@pytest.mark.clients
def test_the_types_cannot_drift_from_the_source_or_the_protocol(project):
    source = shutil.copytree(project / "node_modules/voice-companion-client", project / "source")
    check = ("node_modules/.bin/tsc", "-p", "tsconfig.source.json")
    assert run(project, *check) == ""
    for name, old, new, cause in [
        ("index.js", "  regenerate() {", "  again() {", "regenerate"),
        ("index.js", "  unlock() {", "  extra() {}\n  unlock() {", "extra"),
        ("types.d.ts", "upload(picture: Blob)", "upload(picture: string)", "Blob"),
        ("protocol.d.ts", "  call_id: string;\n  name", "  id: string;\n  name", "call_id"),
    ]:
        text = (source / name).read_text()
        (source / name).write_text(text.replace(old, new))
        assert cause in run(project, *check)
        (source / name).write_text(text)


@pytest.mark.clients
def test_it_can_be_imported_where_there_is_no_browser(project):
    code = "import { Companion } from 'voice-companion-client'; Companion.canPlay;"
    assert run(project, "node", "--input-type=module", "-e", code) == ""


@pytest.mark.clients
@pytest.mark.asyncio(loop_scope="session")
async def test_a_strict_app_builds_and_talks(project, app, server, microphone):
    assert run(project, "node_modules/.bin/tsc") == ""
    assert run(project, "node_modules/.bin/vite", "build") == ""
    replies = [
        "[EMOTION:happy:0.9]\nA cat!",
        "[EMOTION:sad:0.2]\nA dog?",
        "[EMOTION:gentle:0.5]\nHi.",
    ]
    server.chat.then(calls(("wave", {"hand": "left"})), *replies)
    record(microphone, sounds.recordings("cards")[1][0])
    lines = app.page.locator("li")

    async with OtherOrigin(project / "dist") as other:
        await app.page.goto(f"{other.origin}/index.html?server={server.url}/ws")
        cat = {"name": "cat.jpg", "mimeType": "image/jpeg", "buffer": CAT}
        await app.page.set_input_files("input", cat)
        await expect(lines).to_contain_text(["opus", "waved left", "A cat!"])
        assert len(parts(server.chat.prompt)) == 1
        await app.page.click("#again")
        await expect(lines.last).to_have_text(re.compile(r"^sad 0\.\d A dog\?$"))
        server.chat.usual = replies[-1]
        await app.page.click("#talk")
        await expect(lines.last).to_contain_text("Hi.")
        await expect(lines).to_contain_text([f"heard {server.ears.text}"])
