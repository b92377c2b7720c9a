import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from decodelab_worker.worker import is_transient_error


def test_a_chunk_is_tried_again_if_two_threads_met_in_an_import(tmp_path, monkeypatch):
    (tmp_path / "clashing").mkdir()
    (tmp_path / "clashing/__init__.py").write_text("import time\ntime.sleep(0.5)\nfrom clashing import part")
    (tmp_path / "clashing/part.py").write_text("import time\nimport clashing\ntime.sleep(0.1)")
    monkeypatch.syspath_prepend(tmp_path)
    with ThreadPoolExecutor(2) as pool:
        whole = pool.submit(import_module, "clashing")
        time.sleep(0.1)
        part = pool.submit(import_module, "clashing.part")
    errors = [each.exception() for each in (whole, part) if each.exception()]
    assert list(map(is_transient_error, errors)) == [True] * (sys.version_info < (3, 15))
    assert import_module("clashing.part")
    assert not is_transient_error(RuntimeError())
