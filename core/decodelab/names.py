"""Names that users give: matching them, and making file names of them."""

import re
from fnmatch import fnmatchcase


def folder_name(name: str, taken: set[str]) -> str:
    """One that any file system takes, also one that ignores letter case."""
    return unique(re.sub(r"[^\w ,.+&()-]", "_", name)[:60].strip(" .") or "_", taken)


def file_word(text: str) -> str:
    """As part of a file's name. Short enough even where each letter takes four bytes."""
    return re.sub(r"\W+", "_", text.replace("×", "x").lower())[:40].strip("_")


def unique(name: str, taken: set[str], numbered: str = "{} ({})") -> str:
    """Numbered if it is taken, in any letter case. The result is added to `taken`."""
    free, number = name, 1
    while free.casefold() in taken:
        free = numbered.format(name, number := number + 1)
    taken.add(free.casefold())
    return free


def fits(text: str, pattern: str) -> bool:
    """Only the star is special."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))
