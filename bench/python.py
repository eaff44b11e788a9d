"""Times pylint in several processes that take turns, so that all meet the same machine.

python.py ROUNDS COMMAND...   each COMMAND is shell text that runs `python.py work`. For each round,
                              prints the time of every command but the first, over the first's
python.py work [cProfile]     lints a module whenever a line comes, and answers with the time
"""

import cProfile
import io
import subprocess
import sys
import textwrap
import time

WARMING_ROUNDS = 2


def lint() -> None:
    from astroid import MANAGER
    from pylint.lint import Run
    from pylint.reporters.text import TextReporter

    MANAGER.astroid_cache.pop("textwrap", None)
    Run(["--persistent=n", textwrap.__file__], TextReporter(io.StringIO()), exit=False)


def work(profiled: bool) -> None:
    profile = cProfile.Profile()
    for _ in sys.stdin:
        start = time.perf_counter()
        if profiled:
            profile.runcall(lint)
        else:
            lint()
        print("took", time.perf_counter() - start, flush=True)


def take_turn(worker: "subprocess.Popen[str]") -> float:
    assert worker.stdin and worker.stdout
    print(file=worker.stdin, flush=True)
    for line in worker.stdout:
        if line.startswith("took "):
            return float(line.split()[1])
    sys.exit(f"{worker.args!r} ended early")


def compare(rounds: int, commands: list[str]) -> None:
    workers = [
        subprocess.Popen(text, shell=True, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for text in commands
    ]
    for number in range(-WARMING_ROUNDS, rounds):
        times = {worker: take_turn(worker) for worker in workers[:: 1 if number % 2 else -1]}
        if number >= 0:
            print(*(times[worker] / times[workers[0]] for worker in workers[1:]))
    for worker in workers:
        worker.communicate()


if sys.argv[1] == "work":
    work("cProfile" in sys.argv)
else:
    compare(int(sys.argv[1]), sys.argv[2:])
