import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import aiohttp
import pytest
from yarl import URL

from bot.local.cast import OLIVE
from tests.service.process import ROOT, serving
from tests.service.rig import API_TOKEN, Users

PACKAGES = ("bot", "triggers", "playbooks", "store")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([Path(sys.executable).with_name("uv"), "build", "-q", "--wheel", "-o", folder, ROOT], check=True)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_in(folder):
    found = (path for package in PACKAGES for path in (folder / package).rglob("*") if path.is_file())
    return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}


def test_the_wheel_holds_every_file_of_the_packages(installed):
    assert files_in(installed) == files_in(ROOT)


async def test_it_serves_pages_and_runs_scripts_from_the_wheel(installed, tmp_path, slack):
    users = Users(slack)
    given = {"pythonpath": installed, "watchbill_api_token": API_TOKEN}
    async with serving(tmp_path, r"http://\S+token=\S+", **given) as (_, link):
        users.url = link.partition("/local")[0]
        async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True) as browser:
            for address in (link, f"{users.url}/dashboards/report"):
                page = await browser.get(address)
                assets = re.findall(r'(?:src|href)="([^"]+\.(?:js|css|svg))"', await page.text())
                assert assets
                for asset in assets:
                    assert await (await browser.get(page.url.join(URL(asset)))).read()
        for kind, source in (("python", "print(6 * 7)"), ("javascript", "console.log(6 * 7)")):
            await users.routine(kind, source, kind=kind, deliver=OLIVE)
            assert (await users.run(kind))["result"] == "42"

    assert (installed / "store" / "migrations" / "__pycache__").is_dir(), "it ran from the checkout"
