"""Lightning, told only how many devices each task has. Each process says its rank once it has trained."""

import os
import sys

import lightning
import torch


class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, x):
        return torch.nn.functional.mse_loss(self.layer(x), 3 * x)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


trainer = lightning.Trainer(accelerator="cpu", devices=int(sys.argv[1]), max_epochs=1, barebones=True)
trainer.fit(Line(), torch.utils.data.DataLoader(torch.randn(64, 1), batch_size=4))
os.write(1, f"rank {trainer.global_rank} of {trainer.world_size} took {trainer.global_step} steps\n".encode())
