"""actors.py FAULT: three Ray actors, of which the second commits that fault at step 3."""

import os
import signal
import sys

import ray


@ray.remote(num_cpus=0)
class Worker:
    def step(self, step, fault):
        if step == 3 and fault == "exception":
            return 1 / (step - 3)
        if step == 3 and fault == "segv":
            os.kill(os.getpid(), signal.SIGSEGV)
        return 1 / (step + 1)


ray.init(num_cpus=1, include_dashboard=False, object_store_memory=100 << 20)
workers = [Worker.remote() for _ in range(3)]
for step in range(6):
    losses = ray.get([each.step.remote(step, sys.argv[1] if each is workers[1] else "") for each in workers])
    print(f"step {step} loss {sum(losses):.3f}", flush=True)
print("Training completed")
