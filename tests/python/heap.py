"""Keeps 20 MB and drops 60. A thread makes 20 more, and ends before they are freed."""
import gc
import sys
import threading
import tracemalloc

KEPT, PASSED = [], []


def keeps():
    for _ in range(20000):
        KEPT.append(bytes(1000))


def drops():
    for _ in range(60000):
        bytes(1000)


def passes():
    for _ in range(20000):
        PASSED.append(bytes(1000))


def collects():
    gc.collect(0)
    gc.collect(1)
    gc.collect(1)


gc.disable()
if "tracemalloc" in sys.argv:
    tracemalloc.start()
keeps()
tracemalloc.stop()
drops()
thread = threading.Thread(target=passes)
thread.start()
thread.join()
PASSED.clear()
collects()
