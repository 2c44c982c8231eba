"""solver.py FAULT CULPRIT DIRECTORY: as train.py, with mpi4py."""

import itertools
import sys
import time
from pathlib import Path

from mpi4py import MPI

world = MPI.COMM_WORLD
fault = sys.argv[1]
Path(sys.argv[3], f"ready-{world.rank}").touch()
for step in itertools.count():
    own = fault if step >= 5 and world.rank == int(sys.argv[2]) else None
    if own == "sleep":
        time.sleep(600)  # sleep
    if own == "slow":
        time.sleep(0.04)  # slow
    if own == "extra":
        world.Barrier()  # extra
    if own == "exception":
        raise KeyError("label")
    time.sleep(0.01)
    world.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])
