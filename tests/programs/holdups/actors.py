"""actors.py ray|spawn RANKS FAULT CULPRIT DIRECTORY: train.py in processes whose variables give no rank."""

import os
import sys
from pathlib import Path

import torch.multiprocessing
import train

SIZE = int(sys.argv[2])


def work(rank, size, fault, culprit, directory):
    store = f"file://{directory}/store"
    train.main(fault, int(culprit), Path(directory), rank=rank, world_size=size, init_method=store)


def start_ray():
    import ray
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    ray.init(num_cpus=SIZE, include_dashboard=False, object_store_memory=100 << 20, _node_ip_address="127.0.0.1")
    # In reverse, so that the order of the pids doesn't give the ranks away.
    ray.get([ray.remote(work).remote(rank, SIZE, *sys.argv[3:]) for rank in reversed(range(SIZE))])


def work_in_reverse(index, *arguments):
    work(SIZE - 1 - index, SIZE, *arguments)


if __name__ == "__main__":
    if sys.argv[1] == "ray":
        start_ray()
    else:
        torch.multiprocessing.spawn(work_in_reverse, tuple(sys.argv[3:]), SIZE)
