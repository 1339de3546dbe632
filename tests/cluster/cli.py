import json
import subprocess


def execbay(*arguments, stdin="", **options):
    return subprocess.run(
        ["execbay", *arguments], input=stdin, capture_output=True, text=True, timeout=90, **options
    )


def set_password(workspace, password, *options):
    result = execbay("password", workspace.name, "-n", workspace.namespace, *options, stdin=f"{password}\n")
    assert result.returncode == 0, result.stderr


def as_owner(*arguments):
    result = execbay(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def doctor(*words):
    result = execbay("doctor", "--json", *words)
    findings = {each["check"]: each for each in json.loads(result.stdout)}
    failures = {check: each["fix"] for check, each in findings.items() if each["ok"] is False}
    assert result.returncode == bool(failures)
    return failures
