"""Helplines, errors and banners, on small screens and in both languages."""

import mimetypes
import re
from typing import get_args

import pytest
from playwright.async_api import expect

from tests.standins.chat import fails
from tests.web.rig import SMALL_PHONE, STORY
from voice_companion.core.errors import Code
from voice_companion.core.helplines import HELPLINES

pytestmark = pytest.mark.asyncio(loop_scope="session")

LINKS = """async (texts) => {
  const { linked } = await import("/web/helpline.js");
  return texts.map((text) => linked(text).flatMap((part) => part.href ?? []));
}"""
EXPLAINED = """async (codes) => {
  const { explain } = await import("/web/errors.js");
  return codes.map((code) => explain({ code, message: "For operators.", retry_after_ms: 40000 }));
}"""


async def test_the_helpline_stays_in_view_with_links_after_a_long_reply_and_a_reload(member):
    user = await member(timezone_id="America/New_York")
    user.server.speech.ms_per_char = 1
    user.server.chat.then(f"[EMOTION:gentle]\n{STORY}")
    await user.chat("I want to kill myself.")
    links = user.page.locator("#helpline a")
    for _ in range(2):
        await expect(links).to_have_text(["988", "https://findahelpline.com"])
        await expect(links.first).to_have_attribute("href", "tel:988")
        for part in (links.first, links.last, user.box, user.button("Hold to talk")):
            await expect(part).to_be_in_viewport(ratio=1)
        await expect(user.replies).to_be_in_viewport()
        await user.page.reload()
        await user.page.set_viewport_size(SMALL_PHONE)

    own = {
        "Open 24/7, or 08:00-20:00, for 24 hours.": [],
        "Call (800) 273-8255. Text HOME to 741741.": ["tel:8002738255", "sms:741741"],
        "+47 116 123, jo@help.org, help.org/chat.": [
            *("tel:+47116123", "mailto:jo@help.org", "https://help.org/chat")
        ],
        "热线400-161-9995。javascript:alert(1)": ["tel:4001619995"],
    }
    assert await user.page.evaluate(LINKS, list(own)) == list(own.values())
    for language in ("en", "zh"):
        shown = [line.shown.of(language) for line in HELPLINES.values()]
        for line, found in zip(
            HELPLINES.values(), await user.page.evaluate(LINKS, shown), strict=True
        ):
            assert "tel:" + re.sub(r"\D", "", line.spoken.en) in found

    await user.press("Conversations")
    await user.press("Rowan")
    await expect(user.page.locator("#helpline")).to_be_hidden()


async def test_errors_are_plain_chinese_and_a_refused_message_goes_back_into_the_box(member):
    user = await member({"turns_per_minute": 1}, locale="zh-CN")
    for sentence in await user.page.evaluate(EXPLAINED, get_args(Code)):
        assert "operators" not in sentence and sentence.endswith("。")
    assert await user.page.evaluate(EXPLAINED, ["out_of_credit"]) == ["For operators."]

    user.server.chat.then(fails(401))
    await user.type("你好")
    await expect(user.page.locator("#log .error")).to_have_text("这次没能生成回复。")
    await expect(user.button("再试一次")).to_be_visible()
    await user.type("还在吗？")
    await expect(user.trouble).to_contain_text("未发送：你暂时达到了使用上限。")
    await expect(user.page.locator("#trouble button")).to_have_text("再试一次")
    await expect(user.box).to_have_value("还在吗？")
    await expect(user.said).to_have_text(["你好"])


async def test_a_denied_microphone_and_a_lost_connection_both_show_on_a_small_phone(member):
    user = await member(permissions=[], viewport=SMALL_PHONE)
    await user.press("Hands-free")
    await expect(user.trouble).to_contain_text("The microphone is blocked")
    await expect(user.button("Hands-free")).to_have_attribute("aria-pressed", "false")
    user.line.cut()
    await expect(user.trouble).to_contain_text(["Connection lost", "The microphone is blocked"])
    for name in ("Try now", "OK", "Send", "Hands-free", "Hold to talk", "Settings"):
        await expect(user.button(name)).to_be_in_viewport(ratio=1)
    user.line.mend()
    await user.chat("Typing still works.")


async def test_the_page_works_where_the_system_calls_every_file_plain_text(member, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".svg", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("app.js")[0] == "text/plain"
    user = await member()
    await expect(user.page.locator("#chat")).to_have_css("display", "flex")
