"""recorded.py DIRECTORY: one rank makes collectives of many kinds, stores PyTorch's own dump of them, and sleeps."""

import json
import os
import pickle
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

device = os.environ.get("DEVICE", "cpu")
dist.init_process_group("gloo" if device == "cpu" else "nccl")
group = dist.new_group([0])


def step(number):
    dist.all_reduce(torch.ones(3, number + 1, device=device))
    dist.broadcast(torch.ones(5, dtype=torch.int64, device=device), 0, group=group)
    dist.barrier()


for number in range(40):
    step(number)
time.sleep(1)
c10d = torch._C._distributed_c10d
dump = pickle.loads(c10d._dump_fr_trace() if device == "cpu" else c10d._dump_nccl_trace())
Path(sys.argv[1], "draft").write_text(json.dumps(dump["entries"]))
Path(sys.argv[1], "draft").rename(Path(sys.argv[1], "dump.json"))
time.sleep(600)
