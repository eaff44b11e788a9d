"""tour.py SECONDS: something for every bundled script to show."""
import asyncio
import gc
import sys
import time

import vmtap

KEPT = []


def hoard():
    KEPT.append(bytes(100000))


def rest():
    time.sleep(0.02)


def numbers():
    yield from range(3)


def spin():
    end = time.process_time() + 0.02
    while time.process_time() < end:
        pass


async def visit():
    hoard()
    rest()
    spin()
    sum(numbers())
    gc.collect(1)


async def main():
    with vmtap.counter("visits") as visits:
        end = time.monotonic() + float(sys.argv[1])
        while visits.value() < 5 or time.monotonic() < end:
            await asyncio.create_task(visit())
            visits.add()
            print("visited", flush=True)


asyncio.run(main())
