"""train.py FAULT CULPRIT DIRECTORY: a training loop, in which that rank has that fault from the fifth step on.

A comment names the faults that show at its line. Each rank makes a file in DIRECTORY when it gets to the fifth step.
"""

import datetime
import fcntl
import http.server
import os
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist
from shards import Shards
from torch.utils.file_baton import FileBaton

DEVICE = os.environ.get("DEVICE", "cpu")


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass  # noqa: E701  # slow-compute


def save_checkpoint(path):
    with open(path, "wb") as file:
        for _ in range(3000):
            file.write(bytes(1 << 14))
            time.sleep(0.2)


def collect_metrics():
    while True:
        Path("/proc/self/smaps").read_bytes()
        time.sleep(1)


def misbehave(fault, model, directory):
    if fault == "sleep":
        time.sleep(600)  # sleep
    elif fault == "monitored":
        threading.Thread(target=collect_metrics, daemon=True).start()
        time.sleep(600)  # monitored
    elif fault == "lock":
        lock = threading.Lock()
        lock.acquire()
        lock.acquire()  # lock
    elif fault == "loop":
        while model: pass  # noqa: E701  # loop
    elif fault == "fifo":
        os.mkfifo(directory / "shard")
        open(directory / "shard")  # fifo
    elif fault == "flock":
        first, second = open(directory / "lock", "w"), open(directory / "lock", "w")
        fcntl.flock(first, fcntl.LOCK_EX)
        fcntl.flock(second, fcntl.LOCK_EX)  # flock
    elif fault == "build":
        (directory / "lock").touch()
        FileBaton(str(directory / "lock")).wait()  # build
    elif fault == "exception":
        raise KeyError("label")
    elif fault == "extra":
        dist.broadcast(torch.ones(4, device=DEVICE), 0)  # extra
    elif fault == "size":
        dist.all_reduce(torch.ones(1 << 20, device=DEVICE))  # size
        torch.ones(1, device=DEVICE).item()
    elif fault == "slow":
        time.sleep(0.03)  # slow
    elif fault == "slow-compute":
        compute(0.04)
    elif fault == "checkpoint":
        save_checkpoint(directory / "model.pt")
    elif fault == "evaluation":
        while True:
            model(torch.ones(64, 16))


def serve(rank):
    if rank == 0:
        http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler).serve_forever()
    dist.broadcast(torch.ones(4), 0)


def train(fault, culprit, directory):
    rank = dist.get_rank()
    own = fault if rank == culprit else None
    model = torch.nn.Linear(16, 4).to(DEVICE)
    parallel = torch.nn.parallel.DistributedDataParallel(model) if "DDP" in os.environ else model
    loader = torch.utils.data.DataLoader(Shards(own), batch_size=4, num_workers=int(own == "worker"))
    for step, batch in enumerate(loader):
        if step == 4:
            (directory / f"ready-{rank}").touch()
        if step >= 5:
            if fault == "server":
                serve(rank)
            if fault == "idle":
                time.sleep(600)
            if own == "uneven":
                return
            if fault == "sends":
                dist.send(torch.ones(4), rank ^ 1)  # sends
            misbehave(own, model, directory)
        time.sleep(0.03)
        loss = parallel(batch.to(DEVICE)).sum()
        loss.backward()
        if "DDP" not in os.environ:
            dist.all_reduce(model.weight.grad)
        model.weight.grad.sum().item()


def main(fault, culprit, directory, **membership):
    torch.set_num_threads(1)
    if fault == "late":
        (directory / f"ready-{os.environ['RANK']}").touch()
        time.sleep(600 * (int(os.environ["RANK"]) == culprit))
    timeout = datetime.timedelta(seconds=int(os.environ.get("TIMEOUT", 600)))
    dist.init_process_group("gloo" if DEVICE == "cpu" else "nccl", timeout=timeout, **membership)
    try:
        train(fault, culprit, directory)
    finally:
        dist.barrier()  # uneven exception
        dist.destroy_process_group()


if __name__ == "__main__":
    if "SLURM_PROCID" in os.environ:
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE=os.environ["SLURM_NTASKS"])
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
