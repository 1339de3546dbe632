import pytest
from hypothesis import given
from hypothesis import strategies as st

from execbay_crds import hosts, routes
from execbay_crds.hosts import Hosts
from execbay_crds.target import SSHTarget, endpoint
from execbay_crds.workspace import Workspace
from execbay_kube.hosts import difference

KEY = "vault://ovh/my-key"
HEAD = "## Hosts\n\n| ref | host | user | port | key | via | notes |\n|---|---|---|---|---|---|---|\n"
CLEAN = HEAD + f"| web1 | web1.example.net | deploy | 2222 | {KEY} | | prod |\n"
WEB1 = {"web1": (["deploy@web1.example.net:2222"], KEY)}


def read(documents, **options):
    documents = {"infra.md": documents} if isinstance(documents, str) else documents
    contents = {name: text.encode(errors="surrogateescape") for name, text in documents.items()}
    return usable(hosts.choose(contents), **options)


def usable(accepted, keys=(KEY,), declared=()):
    """The way and the key by ref, and each problem's code."""
    secrets = [{"ref": key, "kind": "SSHKey"} for key in keys]
    workspace = Workspace.model_validate({"metadata": {"name": "demo"}, "spec": {"secrets": secrets}})
    table = routes.Table.read("demo", accepted)
    found, flaws = routes.resolve(workspace, routes.candidates(declared, table))
    ways = {
        target.destination.ref: ([f"{hop.user}@{hop.endpoint}" for hop in hops], key)
        for target, hops, key in found
    }
    return ways, [each.error for each in (*table.problems, *(flaw.problem for flaw in flaws))]


def filled(rows):
    """With empty cells up to the header's seven."""
    return "\n".join(row + " |" * (8 - row.count("|")) for row in rows.split("\n"))


TYPED = {
    "clean": CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "a BOM": "\ufeff" + CLEAN,
    "no last line break": CLEAN.strip(),
    "letter case": CLEAN.replace("Hosts", "HOSTS").replace("ref | host", "Ref | HOST"),
    "another order": "## Hosts\nPort|User|Host|Ref\n:-:|--:|:--|-\n2222 | deploy | web1.example.net | web1",
    "marks": HEAD + f"| **web1** | [web1.example.net](https://x) | `deploy` | 2222 | `{KEY}` | - | a \\| b |",
    "an autolink": CLEAN.replace(KEY, f"<{KEY}>"),
    "a title and text above": "# Infra\n\n" + CLEAN.replace("\n\n", "\nOur servers:\n\n### Production\n"),
    "text right above": CLEAN.replace("\n\n", "\nOur servers:\n"),
    "another heading": CLEAN.replace("## Hosts", "### 2. **Hosts:**"),
    "an underlined heading": CLEAN.replace("## Hosts", "Hosts\n-----"),
    "spaces": CLEAN.replace(" deploy ", "\tdeploy\N{NO-BREAK SPACE} ").replace("\n|", "\n  |"),
    "empty rows and cells": HEAD + "| | | |\n| web1 | web1.example.net | deploy | 2222 | | | |\n",
    **{
        f"a row commented out with {mark!r}": CLEAN.replace(
            "| web1 ", f"{mark}| old | h | u | | | | |\n| web1 "
        )
        for mark in ("# ", "#", "## ", "  # ", "// ", "\t# ")
    },
    "a comment with no outer pipe": CLEAN.replace("| web1 ", "# old | h | u\n| web1 "),
    "a comment above the table": CLEAN.replace("\n\n", "\n\n# | old | h | u |\n\n"),
    "an indented row": CLEAN.replace("| web1 ", "    | web1 "),
    "a row after a tab": CLEAN.replace("| web1 ", "\t| web1 "),
    "a no-break space in the heading": CLEAN.replace("## ", "##\N{NO-BREAK SPACE}"),
    "no-break spaces throughout": CLEAN.replace("|---", "| --- ").replace(" ", "\N{NO-BREAK SPACE}"),
    "a zero-width space": CLEAN.replace("## Hosts", "\N{ZERO WIDTH SPACE}## Hosts"),
    "an example in a fence": f"```\n{CLEAN.replace('web1', 'fake')}```\n{CLEAN}",
    "an example in a comment": f"<!--\n{CLEAN.replace('web1', 'fake')}-->\n\n{CLEAN}",
    "other tables": "| a |\n|---|\n| b |\n\n" + CLEAN + "\n## Databases\n\n| ref |\n|---|\n| db |\n",
}


@pytest.mark.parametrize("text", TYPED.values(), ids=TYPED)
def test_tables_as_people_type_them(text):
    assert read(text) == (WEB1, [])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (CLEAN.replace("\n\n", "\n```\n") + "```\n", "no_table"),
        (CLEAN.replace("|---|---|---|---|---|---|---|\n", ""), "no_table"),
        (CLEAN.replace("\n\n", "\n## Other\n"), "no_table"),
        (CLEAN.replace("## Hosts", "## SSH hosts (prod)"), "no_heading"),
        (CLEAN.replace("| user ", "| login "), "missing_column"),
        (CLEAN.replace("| notes ", "| Host "), "duplicate_column"),
        (CLEAN.encode("utf-16").decode("latin-1"), "not_utf8"),
        (CLEAN.replace("prod", "caf\udce9"), "not_utf8"),
        (CLEAN + "| x |\n" * 20000, "table_too_large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_table_that_can_not_be_read_says_why(text, problem):
    assert read(text) == ({}, [problem])


@pytest.mark.parametrize(
    ("rows", "problems"),
    [
        ("| a | h | u | 70000 |", ["invalid_port"]),
        ("| a | h | u | ssh |", ["invalid_port"]),
        ("| a | u@h | u |", ["invalid_host"]),
        ("| a | h:22 | u |", ["invalid_host"]),
        ("| a | -oProxyCommand=x | u |", ["invalid_host"]),
        *(
            (f"| a | {host} | u |", ["invalid_host"])
            for host in ("10.0.0.256", "10.0.5", "010.0.0.5", "10.O.0.5", "1:2:3", "a..b")
        ),
        ("| a | 10.0.0.256 | u |\n| b | h | u | | | a |", ["invalid_host", "invalid_host"]),
        ("| a | h | |", ["invalid_user"]),
        ("| ~~a~~ | h | u |", ["invalid_ref"]),
        ("| WEB1 | h | u |", ["duplicate_ref"]),
        ("| a | h | u | | id_rsa |", ["invalid_key"]),
        ("| a | h | u | | vault://other/key |", ["unknown_key"]),
        ("| a | h | u | | | nobody |", ["unknown_via"]),
        ("| a | h | u | | | a |", ["via_loop"]),
        ("| a | h | u | | | b |\n| b | h | u | | | a |", ["via_loop", "via_loop"]),
        ("| a | h | u | 0 |\n| b | h | u | | | a |", ["invalid_port", "unknown_via"]),
    ],
)
def test_a_bad_row_spoils_no_other(rows, problems):
    assert read(CLEAN + filled(rows)) == (WEB1, problems)


@pytest.mark.parametrize(
    "row",
    [
        "| a | h | u | | | | web1 | moved |",
        "| a | h | u | | | | web1 | |",
        "| a | h | u | | | web1 |",
        "| a | h | web1 |",
    ],
)
def test_a_row_with_too_many_or_too_few_cells_is_not_guessed_at(row):
    assert read(CLEAN + row) == (WEB1, ["wrong_cell_count"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("\n|", "\n    |"), "indented"),
        (CLEAN.replace("\n| ref", "\n\t| ref"), "indented"),
        ("    " + CLEAN.replace("\n", "\n    "), "indented"),
        (CLEAN.replace("\n\n", "\n```\n") + "```\n", "code fence"),
        (CLEAN.replace("\n|", "\n> |"), "quote"),
        (CLEAN.replace("\n|", "\n  |").replace("\n\n", "\n- ours:\n\n"), "list"),
        (CLEAN.replace("|---|\n", "|\n"), "row of dashes"),
        (CLEAN.replace("prod", "caf\udce9"), "line 5"),
    ],
    ids=lambda value: value[:20],
)
def test_the_message_names_the_cause(text, cause):
    (problem,) = hosts.choose({"infra.md": text.encode(errors="surrogateescape")}).problems

    assert cause in problem.message


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("\n| b | h | u |\n", "rows_ignored"),
        ("<!-- | c | h | u | -->\n| b | h | u |\n", "rows_ignored"),
        *(
            (f"{start}| b | h | u |\n", "rows_ignored")
            for start in ("- ", "> ", "1. ", "\n    ", "<hr>\n", "\n# | a |\n")
        ),
        ("# no longer used:\n| b | h | u | | | | |\n", "rows_ignored"),
        (CLEAN.replace("## Hosts", "### Staging"), "multiple_hosts_tables"),
    ],
)
def test_rows_beyond_the_table_are_not_dropped_in_silence(rest, problem):
    assert read(CLEAN + rest) == (WEB1, [problem])


def test_a_misspelt_column_is_named():
    assert read(CLEAN.replace("| port ", "| prot "))[1] == ["unknown_column"]


def test_bastions_come_first_and_get_the_targets_key():
    rows = (
        f"| db | ::1 | pg | | vault://x/y | app |\n| app | 10.0.0.5 | app | | {KEY} | WEB1 |\n| no | h | u |"
    )

    ways, problems = read(CLEAN + filled(rows), keys=[KEY, "vault://x/y"])

    assert ways["db"] == (["deploy@web1.example.net:2222", "app@10.0.0.5:22", "pg@[::1]:22"], "vault://x/y")
    assert problems == ["missing_key"]


def test_infra_wins_and_then_the_alphabet():
    other = CLEAN.replace("web1 ", "other ")

    assert read({"a.md": other, "Infra.md": CLEAN, "z.md": other}) == (WEB1, ["multiple_hosts_tables"] * 2)
    assert read({"Zoo.md": other, "infra.md": "# Nothing", "deploy.md": CLEAN}) == (
        WEB1,
        ["multiple_hosts_tables"],
    )


def test_a_declared_target_wins_and_a_stale_copy_counts_for_nothing():
    def target(name, labels):
        spec = {"workspace": "demo", "ref": name, "host": "declared", "user": "u"}
        return SSHTarget.model_validate({"metadata": {"name": name, "labels": labels}, "spec": spec})

    found = read(CLEAN, declared=[target("web1", {}), target("gone", {"execbay.dev/source": "hosts"})])

    assert found == ({"web1": (["u@declared:22"], KEY)}, ["duplicate_ref"])


def test_only_the_table_needs_accepting():
    before, after = (hosts.choose({"infra.md": text.encode()}) for text in (CLEAN, f"Intro\n\n{CLEAN}\nMore"))

    assert before.digest == after.digest


def test_the_difference_hides_nothing():
    lines = difference(Hosts(text="a\r\nb\r\n"), Hosts(text="a\r\nb\u202e\x1b[2K\rc\n"))

    assert lines == [" a", "-b", "+b\\u202e\\x1b[2K\\rc"]


def test_what_the_first_release_stored_still_opens():
    stored = '{"version": 1, "document": "infra.md", "text": "ref|host|user\\n-|-|-\\na|b|c", "problems": []}'

    assert routes.Table.read("demo", Hosts.model_validate_json(stored)).rows[0].destination.endpoint == "b:22"


def test_a_stored_table_keeps_the_destinations_that_its_owner_saw_and_gains_none():
    rows = "| short | h | u |\n" + filled("| twice | 10.0.0.256 | u |\n| twice | hidden | u |")
    stored = Hosts.model_validate({"version": 1, "text": HEAD.partition("\n\n")[2] + rows})

    assert usable(stored) == (
        {"short": (["u@h:22"], KEY)},
        ["wrong_cell_count", "invalid_host", "duplicate_ref"],
    )


def test_a_table_that_reads_as_it_did_needs_no_new_acceptance():
    text = CLEAN.partition("\n\n")[2]

    assert hosts.choose({"infra.md": CLEAN.encode()}) == Hosts(version=1, document="infra.md", text=text)


def test_spellings_of_a_host_share_a_pin():
    assert (endpoint("Web1.Example.", 22), endpoint("2001:DB8:0::1", 2)) == (
        "web1.example:22",
        "[2001:db8::1]:2",
    )


@given(
    st.lists(st.sampled_from([*"|\n\r`\\-:*<>[]() a1", "~~", "## Hosts\n", "web1", "\ufeff"])).map("".join)
)
def test_nothing_after_a_good_row_spoils_it(rest):
    assert read(CLEAN + rest)[0]["web1"] == WEB1["web1"]
