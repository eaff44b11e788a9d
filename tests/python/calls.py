"""Each way in which a frame begins and ends. calls.folded has the counts."""
import threading


def leaf():
    pass


def fail(depth):
    if depth == 0:
        raise KeyError
    fail(depth - 1)


def catches():
    try:
        fail(2)
    except KeyError:
        leaf()


def numbers():
    for number in range(3):
        leaf()
        yield number


def delegates():
    yield from numbers()


def guarded():
    try:
        yield
    finally:
        leaf()


def outer_guard():
    yield from guarded()


def thrown_into():
    generator = outer_guard()
    next(generator)
    try:
        generator.throw(KeyError)
    except KeyError:
        leaf()


def abandons():
    for _ in range(5):
        next(numbers())
        next(guarded())


class Pause:
    def __await__(self):
        yield


async def inner():
    await Pause()
    leaf()


async def coroutine():
    await inner()
    await inner()


def drives():
    for _ in coroutine().__await__():
        pass


class Row:
    def __init__(self):
        leaf()

    def at(self, index):
        return index

    __getitem__ = at

    @property
    def size(self):
        return 0

    def __del__(self):
        leaf()


def holds_row():
    row = Row()
    for index in range(1000):
        row[index] + row.size


def owner():
    holds_row()


def finishes(generator):
    for _ in generator:
        pass


def main():
    catches()
    list(delegates())
    thrown_into()
    abandons()
    drives()
    owner()
    begun = numbers()
    next(begun)
    thread = threading.Thread(target=finishes, args=(begun,))
    thread.start()
    thread.join()


main()
