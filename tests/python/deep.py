"""Recursion that works alone only because CPython inlines its calls."""
import sys
import threading

DEPTH = int(sys.argv[1]) if sys.argv[1:] else 20000


def descend(depth):
    return descend(depth - 1) + 1 if depth else 0


def nested(depth):
    if depth:
        yield descend(3) + sum(nested(depth - 1))


def after():
    pass


def run():
    assert descend(DEPTH) == DEPTH
    after()


def overflows():
    sys.setrecursionlimit(1000)
    try:
        descend(2000)
    except RecursionError:
        assert descend(900) == 900
    else:
        raise AssertionError


sys.setrecursionlimit(DEPTH + 1000)
run()
threading.stack_size(256 << 10)
thread = threading.Thread(target=run)
thread.start()
thread.join()
assert sum(nested(100)) == 300
overflows()
print("survived")
