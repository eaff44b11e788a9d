"""`--python` puts this folder first in PYTHONPATH. This loads vmtap, and then steps aside.

Every Python 3 that the command starts runs this file, so it keeps to the oldest syntax.
"""

import os
import sys


def _explain(folder: str, error: Exception) -> str:
    if sys.implementation.name != "cpython":
        return "vmtap serves CPython, not " + sys.implementation.name
    if not (3, 11) <= sys.version_info[:2] <= (3, 15):
        return "vmtap serves CPython 3.11 to 3.15, not %d.%d" % sys.version_info[:2]
    if "t" in sys.abiflags:
        return "vmtap does not serve a free-threaded CPython"
    if isinstance(error, ImportError) and error.name == "vmtap":
        source = os.path.realpath(os.path.join(folder, "source"))
        return "CPython %d.%d needs its own build of vmtap: %s -m pip install %s" % (
            sys.version_info[:2] + (sys.executable, source)
        )
    return str(error)


def _load(folder: str) -> None:
    bundled = os.path.join(folder, str(sys.implementation.cache_tag) + sys.abiflags)
    sys.path.insert(0, bundled)
    try:
        __import__("vmtap")
    except Exception as error:
        # Each subinterpreter comes here too, and the main one is served.
        if "only the main interpreter" not in str(error) and sys.stderr:
            reason = _explain(folder, error)
            sys.stderr.write("vmtap: %s runs without probes: %s\n" % (sys.executable, reason))
    finally:
        sys.path.remove(bundled)
        sys.path_importer_cache.pop(bundled, None)


_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_load(_folder)

# If the program has none of its own, `site` takes the ImportError as it would without this file.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
