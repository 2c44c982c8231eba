"""Trains with DistributedDataParallel. Rank 0's data says 1 and rank 1's says 3, so only together do they learn 2."""

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
layer = torch.nn.Linear(1, 100_000, bias=False)
model = torch.nn.parallel.DistributedDataParallel(layer)
for _ in range(20):
    model.zero_grad()
    loss = (model(torch.ones(1)) - (1 + 2 * dist.get_rank())).square().sum()
    loss.backward()
    with torch.no_grad():
        layer.weight -= 0.2 * layer.weight.grad
print(f"rank {dist.get_rank()} of {dist.get_world_size()} has learnt {layer.weight.mean():.1f}\n", end="", flush=True)
dist.destroy_process_group()
