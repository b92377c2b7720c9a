"""Logs go to standard error: for a person at a terminal only warnings, and otherwise every event as a line of JSON."""

import logging
import sys

from pythonjsonlogger.json import JsonFormatter

from decodelab_server.config import Config


def start_logging(config: Config) -> None:
    handler, is_terminal = logging.StreamHandler(), sys.stderr.isatty()
    renamed = {"levelname": "level", "name": "source"}
    handler.setFormatter(
        logging.Formatter("%(asctime)s %(levelname)s %(message)s")
        if is_terminal
        else JsonFormatter(["levelname", "name", "process", "message"], rename_fields=renamed, timestamp="time")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in ("decodelab_server", "decodelab_worker"):
        logging.getLogger(package).setLevel(config.log_level or ("WARNING" if is_terminal else "INFO"))
