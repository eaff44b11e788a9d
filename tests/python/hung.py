"""Two threads that wait for each other's lock, and a third that holds the GIL for ever."""
import itertools
import threading

first, second = threading.Lock(), threading.Lock()
both = threading.Barrier(3)


def transfer(source, target):
    with source:
        both.wait()
        target.acquire()


def größe():
    yield print("stuck", flush=True) or any(itertools.repeat(0))


for pair in ((first, second), (second, first)):
    threading.Thread(target=transfer, args=pair).start()
both.wait()
input()
next(größe())
