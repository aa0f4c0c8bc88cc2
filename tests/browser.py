"""A real browser for the tests that need one. Import `page` into the test module."""

import shutil
from collections.abc import AsyncIterator

import pytest
from playwright.async_api import ConsoleMessage, Page, async_playwright


@pytest.fixture
async def page() -> AsyncIterator[Page]:
    """A page in the system's Chromium. A script error or a breach of the page's own policy fails the test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    errors: list[str] = []

    def note_policy_breach(message: ConsoleMessage) -> None:
        if message.type == "error" and "Content Security Policy" in message.text:
            errors.append(message.text)

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)
        opened = await browser.new_page(viewport={"width": 1280, "height": 800}, locale="en-US")
        opened.set_default_timeout(10_000)
        opened.on("pageerror", lambda error: errors.append(error.stack or error.message))
        opened.on("console", note_policy_breach)
        yield opened
        await browser.close()
    assert not errors, "the page had errors:\n" + "\n".join(errors)
