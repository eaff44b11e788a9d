"""counts.py cprofile|plain: a real workload. With cProfile, prints `CALLS LABEL` for each function
that is no generator."""
import argparse
import ast
import collections
import configparser
import cProfile
import difflib
import fractions
import inspect
import os
import pprint
import sys

import vmtap


def work():
    text = ast.unparse(ast.parse(SOURCE))
    list(difflib.unified_diff(SOURCE.splitlines(), text.splitlines()))
    chain = collections.ChainMap(collections.UserDict(a=1), {"b": 2})
    sum(fractions.Fraction(chain["a"], chain["b"] + number) for number in range(300))
    parser = configparser.ConfigParser()
    parser.read_string("[one]\nkey = value\nother = %(key)s\n")
    pprint.pformat([dict(parser["one"]) for _ in range(200)])


SOURCE = inspect.getsource(argparse)
work()  # fills the caches, and lets CPython specialise
if sys.argv[1] == "plain":
    with vmtap.recording(path="counts.rec", trace=True):
        work()
else:
    profile = cProfile.Profile(builtins=False)
    profile.runcall(work)
    counts = collections.Counter()
    for entry in profile.getstats():
        code = entry.code
        if not isinstance(code, str) and not code.co_flags & inspect.CO_GENERATOR:
            path = code.co_filename
            file = os.path.basename(path)
            if file == "__init__.py":
                file = os.path.basename(os.path.dirname(path)) + "/" + file
            counts["%s (%s:%d)" % (code.co_qualname, file, code.co_firstlineno)] += entry.callcount
    for label, count in counts.items():
        print(count, label)
