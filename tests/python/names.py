"""Functions that are hard to name, or to tell apart."""
import dataclasses

first, second = lambda: 1, lambda: 2
first()
second()
second()


def größe_中():
    pass


größe_中()


@dataclasses.dataclass
class Point:
    x: int


@dataclasses.dataclass
class Label:
    text: str


Point(1), Label("a"), Label("b")

for number in range(100):
    scope = {}
    exec(compile("def made_%d(): pass" % number, "made.py", "exec"), scope)
    scope.pop("made_%d" % number)()

first.__code__ = first.__code__.replace(co_qualname="a;b\n\x1b\0</script>😀\udcff 12")
first()
