"""The README and the pages of the manual, as the tests read them."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}

_FENCED = re.compile(r"^ *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<code>[\s\S]*?)^ *(?P=fence)$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    saved_as: str | None
    """The file that the paragraph before it tells the reader to save it as."""


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def prose_of(page):
    return _FENCED.sub("", text_of(page))


def blocks_of(page):
    text = text_of(page)
    for match in _FENCED.finditer(text):
        before = text[: match.start()].rstrip().rpartition("\n\n")[2]
        name = re.search(r"\b[Ss]ave\sthis\b.*\sas\s`([\w.-]+)`:$", before, re.DOTALL)
        yield Block(match["language"], match["code"], name and name[1])


def sections_of(page):
    """Each heading, with the text up to the next."""
    parts = re.split(r"^#+ (.*)\n", prose_of(page), flags=re.MULTILINE)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def anchors(headings):
    """As GitHub makes them."""
    seen = Counter()
    for heading in headings:
        words = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", heading)
        slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
