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
