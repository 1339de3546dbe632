import re

import pytest

from execbay_api.features.files.paths import FilePath
from execbay_api.pages import markdown


def rendered(source):
    return markdown.rendered(
        source, FilePath((b"docs",)), lambda path: f"/page/{path.url}", lambda path: f"/image/{path.url}"
    )


@pytest.mark.parametrize(
    ("address", "kept"),
    [
        ("a%20b.png?x#y", "docs/a%20b.png"),
        ("../top.png", "top.png"),
        ("/workspace/out/a.png", "out/a.png"),
        *[
            (each, None)
            for each in (
                "../../a",
                "/console",
                "//example.com/a",
                "data:image/png;base64,AA",
                "ftp:a",
                "#a",
                "",
            )
        ],
    ],
)
def test_only_a_path_in_the_workspace_becomes_an_address_of_ours(address, kept):
    found = re.findall(r'(?:href|src)="([^"]*)"', rendered(f"[a]({address}) ![b]({address})"))

    assert found == ([f"/page/{kept}", f"/image/{kept}"] if kept else [])


def test_another_host_is_linked_and_never_loaded():
    html = rendered("[a](https://example.com/) ![<b>](https://example.com/b.png)")

    assert 'href="https://example.com/" rel="noopener noreferrer nofollow"' in html
    assert "[Image not loaded: &lt;b&gt;]" in html


def test_a_source_chooses_no_element_class_or_style_and_hides_nothing():
    html = rendered("# a\n\n<button data-action=delete>&#x202e;\n\n```primary\nb\n```\n\n|c|\n|-:|")

    tags = " ".join(re.findall(r"<(\w[^>]*)>", html))
    assert tags == 'h2 p pre code table thead tr th class="align-right"'
    assert "[U+202E]" in html


def test_only_the_first_images_are_loaded():
    assert rendered("![](a.png)" * 50).count("<img") == 20


@pytest.mark.parametrize(
    "source",
    [
        "|a" * 300 + "\n" + "|-" * 300 + "\nb" * 300,
        "[a] " * 2000 + "\n\n[a]: https://example.com/" + "b" * 2000,
    ],
    ids=["cells", "references"],
)
def test_a_source_that_would_multiply_is_not_rendered(source):
    assert rendered(source) is None
