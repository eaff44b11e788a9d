"""Children of each kind, which each call a function of their own."""
import multiprocessing
import os
import subprocess
import sys
import threading
import warnings


def forked():
    pass


def spawned():
    pass


def started():
    pass


def in_thread():
    pass


def fork_in_thread():
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    if child:
        assert os.waitpid(child, 0)[1] == 0
    else:
        in_thread()  # and the process ends with its only thread


if __name__ == "__main__" and sys.argv[1:]:
    started()
elif __name__ == "__main__":
    warnings.simplefilter("always")
    for method, target in (("fork", forked), ("spawn", spawned)):
        process = multiprocessing.get_context(method).Process(target=target)
        process.start()
        process.join()
    subprocess.run([sys.executable, __file__, "child"], check=True)
    thread = threading.Thread(target=fork_in_thread)
    thread.start()
    thread.join()
