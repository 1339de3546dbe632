"""Prints the public methods of the Python SDK that is installed, each with its options."""

import importlib
import inspect
import json

CLASSES = {
    "Sandbox": ["e2b:Sandbox", "e2b:AsyncSandbox"],
    "commands": ["e2b.sandbox_sync.commands.command:Commands", "e2b.sandbox_async.commands.command:Commands"],
    "pty": ["e2b.sandbox_sync.commands.pty:Pty", "e2b.sandbox_async.commands.pty:Pty"],
    "files": [f"e2b.sandbox_{each}.filesystem.filesystem:Filesystem" for each in ("sync", "async")],
    "git": ["e2b.sandbox_sync.git:Git", "e2b.sandbox_async.git:Git"],
    "handle": ["e2b:CommandHandle", "e2b:AsyncCommandHandle", "e2b:WatchHandle", "e2b:AsyncWatchHandle"],
    "Template": ["e2b:Template", "e2b:AsyncTemplate"],
    "Volume": ["e2b:Volume", "e2b:AsyncVolume"],
}


def methods(classes):
    found = {}
    for group, names in classes.items():
        for module, _, name in (each.partition(":") for each in names):
            kind = getattr(importlib.import_module(module), name)
            for method, call in inspect.getmembers(kind, inspect.isroutine):
                if not method.startswith("_"):
                    parameters = inspect.signature(call).parameters.values()
                    options = [each.name for each in parameters if each.default is not each.empty]
                    found.setdefault(f"{group}.{method}", []).extend(options)
    return found


if __name__ == "__main__":
    print(json.dumps(methods(CLASSES)))
