"""The data set of train.py."""

import time

import torch


class Shards(torch.utils.data.Dataset):
    def __init__(self, size, fault):
        self.size = size
        self.fault = fault

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        sample = {"features": torch.rand(8)}
        if index == 3 and self.fault in ("key", "worker"):
            return sample["input_ids"]
        if index == 3 and self.fault == "loader":
            time.sleep(600)
        return sample["features"]
