"""An event loop that one coroutine blocks."""
import asyncio
import functools
import time

import vmtap


def crunch():
    time.sleep(0.3)


async def blocker():
    await asyncio.sleep(0)
    crunch()


async def polite():
    for _ in range(5):
        await asyncio.sleep(0.001)


def callback():
    pass


async def request():
    with vmtap.task("GET /slow"):
        await asyncio.sleep(0)
        await asyncio.sleep(0)


async def cancelled():
    await asyncio.sleep(1000)


async def main():
    loop = asyncio.get_running_loop()
    loop.call_soon(functools.partial(callback))
    loop.call_later(1000, callback).cancel()
    victim = asyncio.create_task(cancelled())
    await asyncio.gather(
        blocker(), polite(), request(), vmtap.run(vmtap.schedule("GET /polite"), polite)
    )
    victim.cancel()


asyncio.run(main())
