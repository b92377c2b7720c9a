"""The pages work on GitHub and inside the app, which has only the folder docs and renders no HTML."""

import re

import pytest

from tests.support.manual import DOCS, PAGES, anchors, prose_of, sections_of

MANUAL = [page for page, path in PAGES.items() if path.parent == DOCS]


def links_of(page):
    """The file and the anchor of each that stays within the repository."""
    for address, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield (PAGES[page].parent / address).resolve() if address else PAGES[page].resolve(), anchor


def test_anchors_are_those_of_github():
    headings = ["`data.space`", "The study's folder", "Restoring, and moving", "`run_group`", "A & [B](b.md)", "Größe"]
    expected = ["dataspace", "the-studys-folder", "restoring-and-moving", "run_group", "a--b", "größe"]
    assert list(anchors(headings)) == expected
    assert list(anchors(["Results"] * 3)) == ["results", "results-1", "results-2"]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_its_heading(page):
    def exists(path, anchor):
        return path.exists() and (not anchor or anchor in anchors(heading for heading, _ in sections_of(path.name)))

    assert [f"{path.name}#{anchor}" for path, anchor in links_of(page) if not exists(path, anchor)] == []


def test_the_readme_leads_to_every_page():
    assert set(MANUAL) - {path.name for path, _ in links_of("README.md")} == set()


@pytest.mark.parametrize("page", MANUAL)
def test_the_app_can_show_the_page(page):
    assert [path for path, _ in links_of(page) if not path.is_relative_to(DOCS.resolve())] == []
    assert re.findall(r"<[!/a-zA-Z].*", re.sub(r"`[^`]*`", "", prose_of(page))) == []
