"""A context is a language, a folder and a kernel. It outlives its kernel, and starts another when needed."""

import asyncio
import contextlib
import os
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

from jupyter_client.kernelspec import KernelSpecManager

from execbay_kernels import variables
from execbay_kernels.kernel import Kernel, Listener
from execbay_kernels.refusal import RefusalError

CONTEXTS = 16

_PYTHON = "python"
_ALIASES = {"js": "javascript", "ts": "typescript"}


class Context:
    def __init__(self, language: str, kernel_name: str, cwd: str, folder: Path) -> None:
        self.id = str(uuid.uuid4())
        self.language = language
        self.cwd = cwd
        self._kernel_name = kernel_name
        self._files = folder / self.id
        self._kernel: Kernel | None = None
        self._is_removed = False
        self._turn = asyncio.Lock()
        # Apart from the turn, so that a cell which never ends can't hold up a restart.
        self._changing = asyncio.Lock()

    def describe(self) -> dict[str, str]:
        return {"id": self.id, "language": self.language, "cwd": self.cwd}

    async def kernel(self) -> Kernel:
        async with self._changing:
            if self._is_removed:
                raise RefusalError("not_found", "The context was removed.")
            if self._kernel is None or not await self._kernel.is_alive():
                await self._stop_kernel()
                kernel = Kernel(self._kernel_name, self._files)
                await kernel.start(self.cwd)
                self._kernel = kernel
            return self._kernel

    async def run(self, code: str, env: dict[str, str], listener: Listener, unwanted: asyncio.Event) -> None:
        async with self._turn:
            kernel = await self.kernel()
            if not unwanted.is_set():
                async with self._with_variables(kernel, env) if env else contextlib.nullcontext():
                    await kernel.run(code, listener, unwanted)

    async def restart(self) -> None:
        async with self._changing:
            await self._stop_kernel()
        await self.kernel()

    async def close(self) -> None:
        self._is_removed = True
        async with self._changing:
            await self._stop_kernel()

    @contextlib.asynccontextmanager
    async def _with_variables(self, kernel: Kernel, env: dict[str, str]) -> AsyncIterator[None]:
        script = self._files.with_suffix(".sh")
        before, after = variables.setting(self.language, env, script)
        try:
            await kernel.run_silently(before)
        finally:
            script.unlink(missing_ok=True)
        yield
        await kernel.run_silently(after)

    async def _stop_kernel(self) -> None:
        kernel, self._kernel = self._kernel, None
        if kernel:
            await kernel.stop()


class Contexts:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._all: dict[str, Context] = {}
        self._defaults: dict[str, Context] = {}
        self.default(_PYTHON)

    def describe(self) -> list[dict[str, str]]:
        return [each.describe() for each in self._all.values()]

    def find(self, context_id: str) -> Context:
        if context_id not in self._all:
            message = f"There is no context {context_id!r}. Contexts end when the sandbox pauses or restarts."
            raise RefusalError("not_found", message)
        return self._all[context_id]

    def default(self, language: str | None) -> Context:
        language = _usual_name(language)
        if language not in self._defaults or self._defaults[language].id not in self._all:
            self._defaults[language] = self._add(language, None)
        return self._defaults[language]

    async def create(self, language: str | None, cwd: str | None) -> Context:
        context = self._add(_usual_name(language), cwd)
        try:
            await context.kernel()
        except RefusalError:
            self._all.pop(context.id, None)
            raise
        return context

    async def remove(self, context_id: str) -> None:
        await self._all.pop(self.find(context_id).id).close()

    def _add(self, language: str, cwd: str | None) -> Context:
        # Looked up each time, since a command may have installed another kernel.
        specs = KernelSpecManager().get_all_specs()
        kernels = {found["spec"]["language"].lower(): name for name, found in specs.items()}
        if language not in kernels:
            there = ", ".join(sorted(kernels))
            raise RefusalError("invalid", f"The image has no kernel for {language!r}. It has: {there}.")
        folder = os.path.normpath(Path.home() / (cwd or ""))
        if not (os.path.isdir(folder) and os.access(folder, os.X_OK)):
            raise RefusalError("invalid", f"cwd: {folder[:200]!r} is no folder that the user may enter.")
        if len(self._all) >= CONTEXTS:
            raise RefusalError("too_many", f"The sandbox has {CONTEXTS} contexts. Remove one.")
        context = Context(language, kernels[language], folder, self._folder)
        self._all[context.id] = context
        return context


def _usual_name(language: str | None) -> str:
    name = (language or _PYTHON).strip().lower()
    return _ALIASES.get(name, name)
