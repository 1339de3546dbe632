"""The docs, parsed."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): MarkdownIt("commonmark").enable("table").parse(path.read_text())
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def blocks(page, *languages):
    return [token for token in PAGES[page] if token.type == "fence" and token.info in languages]
