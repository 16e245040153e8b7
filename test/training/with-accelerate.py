"""Accelerate, with no configuration. Each process says its rank, and the ranks that it has heard from."""

import os

import torch
from accelerate import Accelerator

accelerator = Accelerator()
ranks = accelerator.gather(torch.tensor([accelerator.process_index])).tolist()
os.write(1, f"rank {accelerator.process_index} heard {ranks}\n".encode())
os.write(1, f"port {os.environ['MASTER_PORT']}\n".encode())
accelerator.wait_for_everyone()
accelerator.end_training()
