"""shares.py NAME: workloads whose true profile is known."""
import sys
import threading
import time

import vmtap

BIG = 7**20000


def heavy():
    return BIG * BIG


def light():
    pass


def multiply():
    end = time.process_time() + 1
    while time.process_time() < end:
        for _ in range(10):
            heavy()
            light()


def a3(): pass
def a2(): a3()
def a1(): a2()
def b3(): yield
def b2(): yield from b3()
def b1(): list(b2())


def alternate():
    """Two chains, of which a torn stack would mix the frames."""
    end = time.process_time() + float(sys.argv[2])
    while time.process_time() < end:
        for _ in range(1000):
            a1()
            b1()


def sleeps():
    time.sleep(0.5)


def spins():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        pass


def wait():
    """Each of two threads needs the GIL for half a second, so each waits about as long."""
    sleeps()
    threads = [threading.Thread(target=spins) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def endless(started):
    started.release()
    while True:
        pass


def blocked(started):
    started.release()
    time.sleep(1000)


def begins_inside(depth):
    if depth:
        return begins_inside(depth - 1)
    vmtap.start(path="late.rec", trace=sys.argv[2] == "trace")
    spins()


def late():
    """Recording starts at depth 30, beside threads that make no call any more."""
    started = threading.Semaphore(0)
    for target in (endless, blocked):
        threading.Thread(target=target, args=(started,), daemon=True).start()
        started.acquire()
    begins_inside(30)
    spins()
    vmtap.stop()


def lines():
    end = time.process_time() + 0.5
    while time.process_time() < end:
        for _ in range(10):
            BIG * BIG  # the hot line


globals()[sys.argv[1]]()
