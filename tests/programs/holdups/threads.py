"""threads.py FILE: stands still in frames of all kinds, and writes to FILE where its further threads stand."""

import asyncio
import json
import os
import sys
import threading
import time
import traceback


def größe_测试():
    time.sleep(600)


def numbers():
    yield [größe_测试()
           for _ in range(1)]


async def serve():
    return max(
        1,
        sum(map(len, numbers())),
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
    stacks = [[(os.path.basename(frame.filename), frame.lineno, frame.name)
               for frame in reversed(traceback.extract_stack(top))]
              for thread, top in sys._current_frames().items() if thread != threading.get_ident()]
    with open(sys.argv[1], "w") as file:
        json.dump(stacks, file)
    threading.Event().wait()


# Its line lies too far below the one before for the short forms of a table of lines.
exec(compile("def far():\n    x = 1" + "\n" * 1000 + "    time.sleep(600)", "far.py", "exec"))
for target in (lambda: asyncio.run(serve()), recover, globals()["far"]):
    threading.Thread(target=target, daemon=True).start()
while len({top.f_code.co_name for top in sys._current_frames().values()} & {"größe_测试", "recover", "far"}) < 3:
    time.sleep(0.05)
time.sleep(0.2)
descend(20)
