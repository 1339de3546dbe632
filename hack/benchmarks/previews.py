"""What a preview costs, against `kubectl port-forward` to the same server."""

import asyncio
import contextlib
import re
import shutil
import subprocess
from collections.abc import AsyncIterator

import aiohttp
from playwright.async_api import Page, async_playwright
from yarl import URL

from benchmarks.report import medians, verdict
from benchmarks.rig import NAMESPACE, Rig

_PORT, _MODULES, _LARGE_MIB = 8000, 300, 128
# Each module imports its two children, so the browser finds them as it does an application's.
_SERVER = f"""
const large = Buffer.alloc({_LARGE_MIB} << 20, "x"), padding = "// padding\\n".repeat(200);
require("http").createServer((request, reply) => {{
  const send = (type, body) => {{
    reply.setHeader("Content-Type", type).setHeader("Cache-Control", "no-store").end(body);
  }};
  const number = Number(request.url.match(/^.(\\d+).js$/)?.[1]);
  const children = [2 * number, 2 * number + 1].filter(each => each <= {_MODULES});
  const imports = children.map(each => `import "/${{each}}.js";`).join("");
  if (number) send("text/javascript", `${{imports}} window.loaded = (window.loaded ?? 0) + 1;${{padding}}`);
  else if (request.url == "/page") send("text/html", '<script type="module" src="/1.js"></script>');
  else send("text/plain", request.url == "/large" ? large : "ok");
}}).listen({_PORT}, "127.0.0.1");
"""


@contextlib.asynccontextmanager
async def _port_forward(rig: Rig) -> AsyncIterator[str]:
    command = ["kubectl", "-n", NAMESPACE, "port-forward", rig.pod, f":{_PORT}"]
    process = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
    try:
        assert process.stdout is not None
        yield "http://" + re.findall(r"127\.0\.0\.1:\d+", (await process.stdout.readline()).decode())[0]
    finally:
        process.terminate()
        await process.communicate()


async def _private_preview(rig: Rig) -> str:
    await rig.run("cat >server.js", _SERVER)
    await rig.run("nohup node server.js >/dev/null 2>&1 &")
    await rig.run(f"until curl -s --noproxy '*' 127.0.0.1:{_PORT}; do sleep 0.1; done")
    async with rig.http.post("/v1/ports", json={"port": _PORT}, raise_for_status=True) as response:
        return str((await response.json())["url"]).rstrip("/")


async def _get(http: aiohttp.ClientSession, path: str, size: int) -> None:
    async with http.get(path) as response:
        async for data in response.content.iter_any():
            size -= len(data)
    if size:
        raise RuntimeError(f"{path} gave {response.status}, or another size")


async def _load(page: Page, origin: str) -> None:
    await page.goto(f"{origin}/page")
    if await page.evaluate("window.loaded") != _MODULES:
        raise RuntimeError(f"{origin} did not load every module")


async def _requests(preview: URL, forwarded: str, authorization: str) -> bool:
    # Only a browser resolves names under localhost.
    headers = {"Host": preview.authority, "Authorization": authorization}
    async with (
        aiohttp.ClientSession(preview.with_host("127.0.0.1"), headers=headers) as ours,
        aiohttp.ClientSession(forwarded) as theirs,
    ):
        print("\nA small request, on a kept connection")
        small, baseline = await medians(
            {
                "a private preview": (lambda: _get(ours, "/", 2), 2000),
                "kubectl port-forward": (lambda: _get(theirs, "/", 2), 2000),
            }
        )
        is_quick = verdict(
            f"p50 is {small - baseline:+.2f} ms from port-forward's", "+1 ms", small <= baseline + 1
        )
        print(f"\nA download of {_LARGE_MIB} MiB")
        large, baseline = await medians(
            {
                "a private preview": (lambda: _get(ours, "/large", _LARGE_MIB << 20), 10),
                "kubectl port-forward": (lambda: _get(theirs, "/large", _LARGE_MIB << 20), 10),
            }
        )
        ratio = baseline / large
        return verdict(f"the speed is {ratio:.2f} of port-forward's", "0.7", ratio >= 0.7) and is_quick


async def _pages(preview: str, forwarded: str, key: str) -> bool:
    print(f"\nA page of {_MODULES} modules, in Chromium")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        ours, theirs = await browser.new_page(), await browser.new_page()
        for page in (ours, theirs):
            page.on("requestfailed", lambda request: print(f"  {request.url}: {request.failure}"))
        await ours.goto(f"{preview}/page")
        await ours.locator("[type=password]").fill(key)
        await ours.get_by_role("button", name="Sign in").click()
        await ours.wait_for_url(f"{preview}/page")
        took, baseline = await medians(
            {
                "a private preview": (lambda: _load(ours, preview), 10),
                "kubectl port-forward": (lambda: _load(theirs, forwarded), 10),
            }
        )
    return verdict(f"it takes {took / baseline:.2f} times port-forward's", "1.5", took <= 1.5 * baseline)


async def measure(rig: Rig) -> bool:
    preview, authorization = await _private_preview(rig), rig.http.headers["Authorization"]
    async with _port_forward(rig) as forwarded:
        requests = await _requests(URL(preview), forwarded, authorization)
        return await _pages(preview, forwarded, authorization.split()[1]) and requests
