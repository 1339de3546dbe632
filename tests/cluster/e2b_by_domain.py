"""A program for E2B that knows only E2B_DOMAIN and a key. It takes a proxy's URL, and prints what it saw."""

import asyncio
import json
import sys

import httpx
from e2b import AsyncSandbox, Sandbox

proxy = sys.argv[1]


async def run_elsewhere(sandbox_id):
    sandbox = await AsyncSandbox.connect(sandbox_id, proxy=proxy)
    return (await sandbox.commands.run("cat /tmp/index.html")).stdout


with Sandbox.create(proxy=proxy) as sandbox, httpx.Client(proxy=proxy) as http:
    sandbox.files.write("/tmp/index.html", "shown")
    server = sandbox.commands.run("python3 -um http.server -d /tmp 8000", background=True)
    next(iter(server))
    page, token = f"https://{sandbox.get_host(8000)}/", sandbox.traffic_access_token
    seen = {
        "id": sandbox.sandbox_id,
        "async": asyncio.run(run_elsewhere(sandbox.sandbox_id)),
        "signed": http.get(sandbox.download_url("/tmp/index.html")).text,
        "with the token": http.get(page, headers={"E2B-Traffic-Access-Token": token}).text,
        "without": http.get(page).status_code,
    }
    server.kill()
print(json.dumps(seen | {"runs": sandbox.is_running()}))
