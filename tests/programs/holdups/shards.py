"""The data set of train.py, in a file of its own as users have it."""

import time

import torch


class Shards(torch.utils.data.Dataset):
    def __init__(self, fault):
        self.fault = fault

    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        if index == 20 and self.fault in ("loader", "worker"):
            time.sleep(600)  # loader worker
        if self.fault == "slow-loader":
            time.sleep(0.01)  # slow-loader
        return torch.ones(16)
