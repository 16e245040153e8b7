"""Accelerate, with no configuration. Each process says its rank, and the ranks that it has heard from."""

import os

import torch
from accelerate import Accelerator

accelerator = Accelerator(cpu=True)
ranks = accelerator.gather(torch.tensor([accelerator.process_index])).tolist()
os.write(1, f"rank {accelerator.process_index} heard {ranks}\n".encode())
accelerator.wait_for_everyone()
accelerator.end_training()
