"""vmtap's controls, marks, counters and tasks. Importing it lets tools attach to the process."""

from ._vmtap import Counter, Task, dump, forbid, mark, pause, resume, start, stop

# Every program under --python imports this file, so it imports nothing at run time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable
    from typing import Any, ParamSpec, TypeVar

    _P = ParamSpec("_P")
    _T = TypeVar("_T")

__all__ = [
    "Counter", "Task", "cancel", "counter", "dump", "forbid", "mark", "pause", "paused",
    "recording", "resume", "run", "schedule", "start", "stop", "task",
]

counter = Counter
schedule = task = Task
cancel = Task.cancel


class recording:
    """Records the body of a `with` statement. It takes the options of start()."""

    def __init__(self, **options: "Any") -> None:
        self._options = options

    def __enter__(self) -> None:
        start(**self._options)

    def __exit__(self, *exception: object) -> None:
        try:
            stop()
        except ProcessLookupError:
            pass  # The body has stopped it.


class paused:
    """Leaves the body of a `with` statement out of the recording, if one is running."""

    def __enter__(self) -> None:
        try:
            pause()
        except ProcessLookupError:
            pass

    def __exit__(self, *exception: object) -> None:
        try:
            resume()
        except ProcessLookupError:
            pass


async def _go_on(scheduled: Task, rest: "Awaitable[Any]") -> "Any":
    with scheduled:
        return await rest


def run(
    scheduled: Task, function: "Callable[_P, _T]", /, *args: "_P.args", **kwargs: "_P.kwargs"
) -> "_T":
    """Runs a task as function(...). If that gives a coroutine, the task lasts until it ends."""
    Task.__enter__(scheduled)
    result: "Any" = None
    try:
        result = function(*args, **kwargs)
    finally:
        if type(result).__name__ == "coroutine":
            scheduled._defer()
            result = _go_on(scheduled, result)
        else:
            scheduled.__exit__(None, None, None)
    returned: "_T" = result
    return returned
