"""Builds the extension from the amalgamation, and its plug-in for `vmtap stack`."""

import glob
import os
import re
import runpy
import shutil
import sys
import sysconfig
import tempfile

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

runpy.run_path("describe.py")["refuse_if_not_served"]()


def find_amalgamation() -> str:
    """An installed copy of this folder holds it. In the source tree it is in the build."""
    for folder in (".", "../../../build/out/amalgamation", "../../../out/amalgamation"):
        if os.path.exists(os.path.join(folder, "vmtap.c")):
            return os.path.abspath(folder)
    sys.exit("vmtap.c is missing: run make in vmtap's source folder first")


def read_version(folder: str) -> str:
    with open(os.path.join(folder, "vmtap.h"), encoding="utf-8") as header:
        return str(re.findall(r"\d+\.\d+\.\d+", header.read(400))[0])


class BuildExtensions(build_ext):
    def get_ext_filename(self, name: str) -> str:
        """`vmtap stack` looks for the name that the extension gives its walker."""
        usual: str = super().get_ext_filename(name)
        if not name.endswith("_walker"):
            return usual
        return os.path.join(os.path.dirname(usual), "python%s.so" % sysconfig.get_python_version())


amalgamation = find_amalgamation()
sources = [name for name in sorted(glob.glob("*.c")) if name != "vmtap.c"]
linux: "list[tuple[str, str | None]]" = [("VMT_LINUX", "1")] if sys.platform == "linux" else []
# Hidden, so that another engine's libvmtap in the process is not mixed with this one.
hiding = ["-Wl,--version-script=exports.map"] if linux else []
flags = ["-std=gnu11", "-O2", "-fvisibility=hidden"]

# This folder may not be writable.
scratch = tempfile.mkdtemp(prefix="vmtap-python.")
try:
    setup(
        version=read_version(amalgamation),
        packages=["vmtap"],
        package_data={"vmtap": ["py.typed", "*.pyi"]},
        include_package_data=False,
        ext_modules=[
            Extension(
                "vmtap._vmtap",
                sources + [os.path.join(amalgamation, "vmtap.c")],
                include_dirs=[amalgamation],
                define_macros=linux,
                extra_compile_args=flags,
                extra_link_args=["-pthread"] + hiding,
            ),
            Extension(
                "vmtap._walker",
                ["walk.c", "source.c"],
                include_dirs=[amalgamation],
                define_macros=[("VMTAP_PLUGIN", "1")],
                extra_compile_args=flags,
            ),
        ],
        cmdclass={"build_ext": BuildExtensions},
        options={"build": {"build_base": scratch}, "egg_info": {"egg_base": scratch}},
    )
finally:
    shutil.rmtree(scratch)
