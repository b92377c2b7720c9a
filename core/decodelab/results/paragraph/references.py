"""The works that a methods paragraph cites."""

import tomllib
from importlib.resources import files

REFERENCES: dict[str, str] = tomllib.loads(files(__package__).joinpath("references.toml").read_text("utf-8"))


def references_in(text: str) -> list[str]:
    return [reference for citation, reference in REFERENCES.items() if citation in text]
