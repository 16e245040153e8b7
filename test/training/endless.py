"""Trains until the file "finish" exists. It saves only when it is told to stop, or when the file "crash" exists."""

import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, IterableDataset


class Points(IterableDataset):
    def __iter__(self):
        while True:
            yield torch.randn(1)


def say(text):
    if dist.get_rank() == 0:
        os.write(1, f"{text}\n".encode())


stops = []
signal.signal(signal.SIGTERM, lambda *_: stops.append(1))
dist.init_process_group("gloo")
checkpoint = Path(os.environ["MUSTER_VOLUME_STATE"], "step.pt")
first = torch.load(checkpoint) if checkpoint.exists() else 0
model = DistributedDataParallel(torch.nn.Linear(1, 1))
# When an elastic gang changes size, torchrun signals each rank's whole group, which ends a loader's worker.
workers = 0 if "PET_RDZV_BACKEND" in os.environ else 1

for step, x in enumerate(DataLoader(Points(), batch_size=8, num_workers=workers), first + 1):
    model(x).sum().backward()
    if step == first + 1:
        say(f"world {dist.get_world_size()} from step {first}")
    # Every rank must leave at the same step.
    wishes = torch.tensor([len(stops), Path("crash").exists(), Path("finish").exists()])
    dist.all_reduce(wishes)
    stop, crash, finish = wishes.tolist()
    if (stop or crash) and dist.get_rank() == 0:
        torch.save(step, checkpoint)
        say(f"saved step {step}")
    if stop or crash or finish:
        dist.barrier()
        break
    signal.sigtimedwait([], 0.1)

dist.destroy_process_group()
sys.exit(0 if finish else 3)
