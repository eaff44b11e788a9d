"""Tells the build about the Python that runs it, or fails with why vmtap cannot serve it.

describe.py          prints shell assignments
describe.py PREFIX   prints the folder below PREFIX in which this Python looks for packages
"""

import os
import shlex
import site
import sys
import sysconfig


def refuse_if_not_served() -> None:
    if sys.implementation.name != "cpython" or not (3, 11) <= sys.version_info[:2] <= (3, 15):
        found = "%s %d.%d" % ((sys.implementation.name,) + sys.version_info[:2])
        sys.exit("vmtap serves CPython 3.11 to 3.15, not " + found)
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("vmtap does not serve a free-threaded CPython")
    if not os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")):
        sys.exit("Python.h is missing (Debian: libpython3-dev)")


def site_folder(prefix: str) -> str:
    library = os.path.join(os.path.normpath(prefix), "lib", "")
    searched = [folder for folder in site.getsitepackages() if folder.startswith(library)]
    usual = "%spython%s/site-packages" % (library, sysconfig.get_python_version())
    return searched[0] if searched else usual


def main() -> None:
    refuse_if_not_served()
    if len(sys.argv) > 1:
        print(site_folder(sys.argv[1]))
        return
    print("PYTHON_INCLUDE=" + shlex.quote(sysconfig.get_path("include")))
    print("PYTHON_TAG=" + str(sys.implementation.cache_tag) + sys.abiflags)
    print("PYTHON_VERSION=" + sysconfig.get_python_version())


if __name__ == "__main__":
    main()
