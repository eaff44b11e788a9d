"""The module `vmtap`, as a program uses it."""
import errno
import gc
import os
import pathlib
import sys
import threading
import time
import unittest

import vmtap


def seen():
    pass


def unseen():
    pass


class Module(unittest.TestCase):
    def test_a_recording_holds_what_was_not_paused(self):
        with vmtap.recording(path=pathlib.Path("module.rec"), trace=True, alloc=None, lines=False):
            seen()
            with vmtap.paused():
                unseen()
            seen()
            vmtap.mark("page", "índex.html")
            with vmtap.counter("pages") as pages:
                pages.add()
                pages.add(41)
                self.assertEqual(pages.value(), 42)
            self.assertEqual(vmtap.run(vmtap.schedule("job"), divmod, 7, 2), (3, 1))
            vmtap.cancel(vmtap.schedule("dropped"))
            with self.assertRaises(ZeroDivisionError):
                vmtap.run(vmtap.schedule("failing"), divmod, 7, 0)
            vmtap.dump()
        unseen()

    def test_a_flight_recorder_dumps(self):
        with vmtap.recording(path="flight.rec", last="10s"):
            vmtap.mark("before the dump")
            vmtap.dump("dumped.rec")

    def test_a_control_that_fails_says_why(self):
        for control in (vmtap.stop, vmtap.pause, vmtap.resume, vmtap.dump):
            self.assertRaisesRegex(OSError, "no recording is running", control)
        with self.assertRaises(FileNotFoundError) as caught:
            vmtap.start(path="absent/file.rec")
        self.assertEqual(caught.exception.filename, "absent/file.rec")
        with vmtap.recording(path="twice.rec"), self.assertRaises(OSError) as caught:
            vmtap.start()
        self.assertEqual(caught.exception.errno, errno.EALREADY)

    def test_a_bad_argument_is_an_error(self):
        counter = vmtap.counter("strict")
        for error, call in [
            (TypeError, lambda: counter.add(0.5)),
            (TypeError, lambda: counter.add(float("nan"))),
            (TypeError, lambda: counter.reset("1")),
            (OverflowError, lambda: counter.add(1 << 63)),
            (TypeError, lambda: vmtap.mark(1)),
            (ValueError, lambda: vmtap.mark("a\0b")),
            (ValueError, lambda: vmtap.counter("a\0b")),
            (TypeError, lambda: vmtap.schedule(None)),
            (TypeError, lambda: vmtap.run(1, print)),
            (TypeError, lambda: vmtap.cancel(1)),
            (TypeError, lambda: vmtap.start("file.rec")),
            (TypeError, lambda: vmtap.start(colour="red")),
            (TypeError, lambda: vmtap.start(interval=0.5)),
            (TypeError, lambda: vmtap.start(path=True)),
            (ValueError, lambda: vmtap.start(path="a\0b")),
            (ValueError, lambda: vmtap.start(interval="soon")),
            (ValueError, lambda: vmtap.start(alloc=-1)),
        ]:
            with self.subTest(call.__code__.co_firstlineno):
                self.assertRaises(error, call)
        self.assertEqual(counter.value(), 0)

    def test_a_task_runs_once(self):
        task = vmtap.task("once")
        with task:
            self.assertRaises(ValueError, task.cancel)
        self.assertRaises(ValueError, task.__enter__)
        self.assertRaises(ValueError, task.__exit__)

    def test_a_counter_outlives_its_thread(self):
        made = []
        thread = threading.Thread(target=lambda: made.append(vmtap.counter("orphan")))
        thread.start()
        thread.join()
        with vmtap.recording(path="orphan.rec"):
            made[0].reset(7)

    def test_the_hooks_go_with_the_recording(self):
        before = list(gc.callbacks)
        with vmtap.recording(path="short.rec", duration="10ms"):
            while gc.callbacks != before:
                time.sleep(0.01)

    def test_many_starts_and_stops_beside_a_busy_thread_leak_nothing(self):
        done = []

        def work():
            while not done:
                list(map(lambda number: [number], range(100)))
                time.sleep(0)

        thread = threading.Thread(target=work)
        thread.start()
        sys.setswitchinterval(1e-4)
        descriptors = len(os.listdir("/dev/fd"))
        for cycle in range(int(os.environ.get("CYCLES", 100))):
            alloc = cycle % 3 * 512 or None
            with vmtap.recording(path="cycle.rec", trace=bool(cycle % 2), alloc=alloc):
                time.sleep(0)
                seen()
        done.append(True)
        thread.join()
        self.assertEqual(len(os.listdir("/dev/fd")), descriptors)


unittest.main()
