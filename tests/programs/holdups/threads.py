"""threads.py READY: stands still in several threads, in frames of all kinds. It runs on every Python from 3.8."""

import asyncio
import sys
import threading
import time


def größe_测试():
    time.sleep(600)


def numbers():
    yield [größe_测试()
           for _ in range(1)]


async def serve():
    return max(
        1,
        sum(len(each) for each in numbers()),
    )


class Store:
    def __getitem__(self, key):
        raise KeyError(key)


def recover():
    try:
        Store()["label"]
    finally:
        time.sleep(600)


def descend(depth):
    if depth > 0:
        return descend(depth - 1)
    open(sys.argv[1], "w").close()
    threading.Event().wait()


# Its line lies too far below the one before for the short forms of a table of lines.
exec(compile("def far():\n    x = 1" + "\n" * 1000 + "    time.sleep(600)", "far.py", "exec"))
for target in (lambda: asyncio.run(serve()), recover, globals()["far"]):
    threading.Thread(target=target, daemon=True).start()
time.sleep(0.5)
descend(20)
