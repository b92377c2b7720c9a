"""The reference names all that there is, and nothing else."""

import inspect
import re

from typer.main import get_command

import decodelab
from decodelab import extension
from decodelab.analysis.file import AnalysisFile
from decodelab.reporting.layers import MapChoice
from decodelab_server.app import create_api
from decodelab_server.cli.main import app
from decodelab_server.config import Config
from docs import reference
from tests.support.manual import PAGES, prose_of, sections_of, text_of

COMMANDS = get_command(app).commands


def options_of(command):
    names = (name for parameter in COMMANDS[command].params for name in [*parameter.opts, *parameter.secondary_opts])
    return {name for name in names if name.startswith("--")}


def options_in(text):
    return set(re.findall(r"(?<=[` ])--[a-z][a-z-]*", text))


def words_in_code(text):
    return set(re.findall(r"`(\w+)`", text))


def test_the_tables_of_settings_are_current():
    page = text_of("analysis-file.md")
    assert reference.updated(page) == page, "Run: uv run python -m docs.reference"
    assert re.findall(r"^\| (`\S+`) .*\|  \|$", page, re.MULTILINE) == [], "These keys have no meaning yet"


def test_a_key_that_the_page_lacks_is_added_with_its_default_and_help():
    page = reference.updated(re.sub(r"^\| `gap` .*\n", "", text_of("analysis-file.md"), flags=re.MULTILINE))
    assert "| `gap` | whole number 0 to 5,000 | `1` | `folds` `blocks` | Left out of training" in page


def choices_in(schema):
    """Every allowed word of a JSON Schema."""
    if isinstance(schema, dict):
        yield from schema.get("enum", [])
        yield from [schema["const"]] if isinstance(schema.get("const"), str) else []
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else []:
        yield from choices_in(part)


def test_every_measure_is_defined():
    measures = set(choices_in(AnalysisFile.model_json_schema()["properties"]["measures"]))
    assert "accuracy" in measures
    assert measures - words_in_code(text_of("measures.md") + text_of("similarity.md")) == set()


def test_every_command_has_a_section_with_its_options():
    sections = dict(sections_of("command-line.md"))
    documented = {
        name[1]: options_in(text)
        for heading, text in sections.items()
        if (name := re.match("`decodelab (.*)`", heading))
    }
    shared = options_in(sections["Running a server"])
    assert shared == {"--data-dir"}
    assert documented == {command: options_of(command) - shared for command in COMMANDS}


def test_the_commands_that_pages_mention_exist():
    mentioned = re.findall(r"`decodelab ([a-z][a-z-]*)([^`]*)`", "".join(map(prose_of, PAGES)))
    assert {command for command, _ in mentioned} == set(COMMANDS)
    assert [(command, rest) for command, rest in mentioned if options_in(rest) - options_of(command)] == []


def test_every_public_name_has_a_section_with_its_arguments():
    sections = {heading.strip("`"): text for heading, text in sections_of("python.md") if heading.startswith("`")}
    assert set(sections) == set(decodelab.__all__)
    for name, text in sections.items():
        assert set(inspect.signature(getattr(decodelab, name)).parameters) <= words_in_code(text)


def test_slices_have_the_same_choices_in_python_as_on_the_command_line():
    assert {f"--{name}" for name in MapChoice.model_fields} == options_of("montage") - {"--out", "--no-significant"}


def test_every_name_for_extensions_is_explained():
    assert set(extension.__all__) <= set(re.findall(r"`(\w+)[`(]", text_of("extending.md")))


def test_the_routes_are_those_of_the_api():
    documented = {
        (method, f"/api{route}")
        for routes, methods in re.findall(r"^\| (`/.*?) \| (.*?) \|", text_of("http.md"), re.MULTILINE)
        for route in re.findall("`(.*?)`", routes)
        for method in methods.split(", ")
    }
    paths = create_api().openapi()["paths"]
    served = {(method.upper(), re.sub(r"\{\w+_id\}", "{id}", path)) for path in paths for method in paths[path]}
    assert documented == served


def test_the_settings_are_those_of_the_server():
    first_column = re.findall(r"^\| (`.*?) \|", dict(sections_of("server.md"))["Settings"], re.MULTILINE)
    assert words_in_code(" ".join(first_column)) == {name.upper() for name in Config.model_fields}
