"""Starts the jobs of tests/programs/holdups in a lab as their users would, without allclear."""

import json
import math
import re
import subprocess
from dataclasses import dataclass

from harness import ROOT

PROGRAMS = ROOT / "tests/programs/holdups"
TWO_NODES = "use switch:2\n"
GLOO = "GLOO_SOCKET_IFNAME=enp1s0f1np1 OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=1"
OPEN_MPI = "mpirun.openmpi --oversubscribe --bind-to none --mca btl_tcp_if_include enp1s0f1np1"
MPICH = "mpirun.mpich -iface enp1s0f1np1 -genv UCX_TLS tcp,self,posix"


@dataclass
class Job:
    program: str  # torchrun, ddp, srun, ray, spawn, mpi4py, or c or fortran with -openmpi or -mpich.
    fault: str
    ranks: int = 3
    culprit: int = 1
    nodes: int = 2
    recorder: bool = True

    def __str__(self):
        return f"{self.program}-{self.fault}-{self.ranks}on{self.nodes}{'' if self.recorder else '-unrecorded'}"

    @property
    def sources(self):
        names = {"c": ["solver.c"], "fortran": ["solver.f90"], "mpi4py": ["solver.py"]}
        return [PROGRAMS / name for name in names.get(self.program.split("-")[0], ["train.py", "shards.py"])]

    @property
    def line(self):
        """The file and line that a comment marks with the fault."""
        for source in self.sources:
            for number, text in enumerate(source.read_text().splitlines(), 1):
                comment = re.search(r"\S  +(?:#|//|!) ([a-z -]+)$", text)
                if comment and self.fault in comment[1].split():
                    return source.name, number
        return None

    @property
    def shares(self):
        """How many ranks each node has."""
        return [len(range(node, self.ranks, self.nodes)) for node in range(self.nodes)]

    def node_of(self, rank):
        return [f"node{node + 1}" for node, share in enumerate(self.shares) for _ in range(share)][rank]


def compiled(job, directory):
    language, mpi = job.program.split("-")
    compiler = {"c": ["mpicc", "-O2"], "fortran": ["mpif90", "-O0", "-ffree-line-length-none"]}[language]
    program = directory / "solver"
    subprocess.run([f"{compiler[0]}.{mpi}", *compiler[1:], "-g", "-w", job.sources[0], "-o", program], check=True)
    return program


def commands(job, directory, python):
    """For each node that starts something."""
    arguments = f"{job.fault} {job.culprit} {directory}"
    hosts = ",".join(f"node{node + 1}:{share}" for node, share in enumerate(job.shares))
    train = f"{PROGRAMS}/train.py {arguments}"
    if job.program in ("torchrun", "ddp"):
        torchrun = f"{GLOO} {'DDP=1' * (job.program == 'ddp')} {python} -m torch.distributed.run --master-addr node1"
        return [f"{torchrun} --nnodes {job.nodes} --node-rank {node} --nproc-per-node {share} {train}"
                for node, share in enumerate(job.shares)]
    if job.program == "srun":
        variables = f"{GLOO} MASTER_ADDR=node1 MASTER_PORT=29500 SLURM_CONF=$LAB_DIR/slurm/slurm.conf"
        return [f"{variables} srun -O -N {job.nodes} -n {job.ranks} {python} {train}"]
    if job.program in ("ray", "spawn"):
        return [f"{GLOO} {python} {PROGRAMS}/actors.py {job.program} {job.ranks} {arguments}"]
    if job.program == "mpi4py":
        return [f"{OPEN_MPI} -H {hosts} /usr/bin/python3 {PROGRAMS}/solver.py {arguments}"]
    launcher = f"{OPEN_MPI} -H" if job.program.endswith("openmpi") else f"{MPICH} -hosts"
    return [f"{launcher} {hosts} {compiled(job, directory)} {arguments}"]


def start(cluster, job, directory, python=None, prologue=""):
    """Returns once the fault has set in."""
    prologue += f"\nexport TORCH_FR_BUFFER_SIZE={2000 * job.recorder}"
    for node, command in enumerate(commands(job, directory, python), 1):
        script = directory / f"start-{node}"
        script.write_text(f"exec &> {directory}/log-{node} < /dev/null\ncd {PROGRAMS}\n{prologue}\n{command}\n")
        cluster.sh(f"setsid -f bash {script}" if node == 1 else f"ssh -f node{node} bash {script}")
    is_ready = f"[ $(ls {directory} | grep -c ready-) = {job.ranks} ]"
    outcome = cluster.run(f"timeout 200 bash -c 'until {is_ready}; do sleep 0.1; done'")
    assert outcome.status == 0, [log.read_text() for log in directory.glob("log-*")]


def inspect(cluster, options=""):
    outcome = cluster.run(f"allclear inspect $LAB_NODES --json {options}")
    assert outcome.status == (0 if outcome.report["verdict"] == "clear" else 1), outcome
    return outcome.report


def assert_recorder_is_read(cluster, python, directory, device):
    """Holds what allclear reads from a rank's memory against PyTorch's own dump, in a ring that has wrapped."""
    cluster.sh(f"DEVICE={device} TORCH_FR_BUFFER_SIZE=50 RANK=0 WORLD_SIZE=1 MASTER_ADDR=localhost MASTER_PORT=29500"
               f" GLOO_SOCKET_IFNAME=lo setsid -f {python} {PROGRAMS}/recorded.py {directory} &> {directory}/log")
    cluster.until(f"test -e {directory}/dump.json", seconds=200)
    cluster.sh(f"allclear inspect --seconds 1 --save {directory}/saved.json")
    (rank,) = json.loads((directory / "saved.json").read_text())["looks"][0]["ranks"]
    frames = rank["process"]["frames"]
    ours = [(call["group"], call["sequence"], call["operation"], call["elements"], call["finished"], call["thread"],
             call["timeout_seconds"], round(call["started"], 4),
             [(frames[each]["file"], frames[each]["line"], frames[each]["function"]) for each in call["python"]])
            for call in rank["recording"]["calls"]]
    theirs = [(entry["process_group"][0], entry["collective_seq_id"], entry["profiling_name"],
               math.prod(entry["input_sizes"][0]) if entry["input_sizes"] else 0, entry["retired"],
               entry["thread_name"], entry["timeout_ms"] / 1000, round(entry["time_created_ns"] * 1e-9, 4),
               [(frame["filename"], frame["line"], frame["name"]) for frame in entry["frames"]])
              for entry in json.loads((directory / "dump.json").read_text())]
    assert len(theirs) == 50 and ours == theirs
    assert len({call["data_type"] for call in rank["recording"]["calls"] if call["elements"] > 1}) == 2
