"""Fits a line with DistributedDataParallel, on GPUs if there are any, and goes on from its last checkpoint.

muster run -n 2 --gpu 2 --volume checkpoints:1Gi:/checkpoints -- torchrun train.py
"""

import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

STEPS = 100
SAVE_EVERY = 20

has_gpu = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if has_gpu else "cpu")
dist.init_process_group("nccl" if has_gpu else "gloo")
is_first = dist.get_rank() == 0

# A job's volumes last through preemption, its retries and `muster retry`.
checkpoint = Path(os.environ["MUSTER_VOLUME_CHECKPOINTS"], "model.pt")
model = torch.nn.Linear(1, 1).to(device)
done = 0
if checkpoint.exists():
    saved = torch.load(checkpoint, map_location=device)
    model.load_state_dict(saved["model"])
    done = saved["step"]

parallel = DistributedDataParallel(model)
optimizer = torch.optim.SGD(parallel.parameters(), lr=0.1)
for step in range(done + 1, STEPS + 1):
    x = torch.randn(64, 1, device=device)
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(parallel(x), 3 * x + 2).backward()
    optimizer.step()
    if is_first and step % SAVE_EVERY == 0:
        # Renamed into place, so that a task that is stopped never leaves half a file.
        draft = checkpoint.with_suffix(".draft")
        torch.save({"model": model.state_dict(), "step": step}, draft)
        draft.replace(checkpoint)

if is_first:
    print(f"{dist.get_world_size()} processes found y = {model.weight.item():.2f}x + {model.bias.item():.2f}")
dist.barrier()
dist.destroy_process_group()
