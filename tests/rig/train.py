"""train.py FAULT RANK: data-parallel training over Gloo, in which that rank commits that fault at step 3."""

import argparse
import ctypes
import datetime
import json
import logging
import os
import signal
import sys
import time
import traceback

parser = argparse.ArgumentParser()
parser.add_argument("fault")
parser.add_argument("culprit", type=int)
parser.add_argument("--steps", type=int, default=6)
parser.add_argument("--pause", type=float, default=0.1, help="seconds between steps")
parser.add_argument("--timeout", type=float, default=20, help="of a collective")
parser.add_argument("--record", help="where a rank's Flight Recorder goes: PREFIX, or PREFIX.json")
options = parser.parse_args()
rank = int(os.environ.get("RANK") or os.environ["SLURM_PROCID"])
world = int(os.environ.get("WORLD_SIZE") or os.environ["SLURM_NTASKS"])
fault = options.fault if rank == options.culprit else None
if fault == "first-attempt" and os.environ["TORCHELASTIC_RESTART_COUNT"] == "0":
    raise FileNotFoundError("the cache is not ready")
if fault == "own-import":
    from shards import open_archive  # noqa: F401
if fault == "no-module":
    import flash_attn  # noqa: F401

import torch  # noqa: E402
import torch.distributed as dist  # noqa: E402
from shards import Shards  # noqa: E402


def record():
    if not options.record:
        return
    c10d = torch._C._distributed_c10d
    prefix, suffix = os.path.splitext(options.record)
    with open(f"{prefix}{rank}{suffix}", "wb") as file:
        file.write(c10d._dump_fr_trace_json() if suffix else c10d._dump_fr_trace())


def commit(model):
    if fault == "assertion":
        assert model.training is False, "the loss of this batch is not finite"
    if fault == "shape":
        model(torch.zeros(4, 7))
    if fault == "chained":
        try:
            json.loads("{")
        except ValueError as error:
            raise RuntimeError("the manifest is unreadable") from error
    if fault == "segv":
        ctypes.string_at(0)
    if fault == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "exit":
        os._exit(3)
    if fault == "memory":
        torch.empty(1 << 46)
    if fault == "disk":
        with open("/dev/full", "w") as file:
            file.write("weights")
    if fault == "broadcast":
        dist.broadcast(torch.zeros(4), src=rank - 1)
    if fault == "stuck":
        record()
        time.sleep(600)


logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", stream=sys.stdout)
dist.init_process_group("gloo", rank=rank, world_size=world, timeout=datetime.timedelta(seconds=options.timeout))
network = torch.nn.Linear(8, 2)
loader = torch.utils.data.DataLoader(Shards(options.steps, fault), num_workers=int(fault == "worker"))
for step, batch in enumerate(loader):
    if step == 1 and options.fault.startswith("handled") and rank == 0:
        try:
            open("metrics/remote.cfg")
        except OSError:
            traceback.print_exc()
    if step == 3:
        commit(network)
    if step == 4 and fault == "handled-then-bug":
        print(step + "th")
    loss = network(batch).square().mean()
    loss.backward()
    try:
        dist.all_reduce(network.weight.grad)
    except RuntimeError:
        record()
        time.sleep(3)  # So that all ranks report before the launcher ends them.
        raise
    if rank == 0:
        logging.info("step %d/%d loss %.4f", step + 1, options.steps, loss.item())
    time.sleep(options.pause)
dist.destroy_process_group()
if rank == 0:
    logging.info("Training completed")
