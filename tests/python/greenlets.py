"""Greenlets swap whole stacks with no event."""
import greenlet


def leaf():
    pass


def ping():
    for _ in range(2000):
        leaf()
        second.switch()


def pong():
    while True:
        leaf()
        first.switch()


first, second = greenlet.greenlet(ping), greenlet.greenlet(pong)
first.switch()
