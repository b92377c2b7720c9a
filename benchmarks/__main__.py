"""Prints the tables of docs/speed.md. Name one of the modules below for its table alone."""

import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

_PEERS = ["against_nilearn", "baselines", "methods", "shapes", "similarity"]
_INTERFACES = ["features", "studies", "growth", "importing", "manifest", "waiting", "starting", "lab"]

for name in sys.argv[1:] or _PEERS + _INTERFACES:
    with TemporaryDirectory() as scratch:
        for line in import_module(f"benchmarks.{name}").measure(Path(scratch)):
            print(line, flush=True)
    print()
