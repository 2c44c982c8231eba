"""run and clean with PyTorch on a real GPU."""

import sys

import pytest
from harness import MIB

SCRIPT = f"{sys.executable} tests/gpu/all_reduce.py"
GPU_IS_FREE = "! nvidia-smi --query-compute-apps=pid --format=csv,noheader | grep -q ."


@pytest.fixture(autouse=True)
def needs_pytorch(needs_gpu):
    pytest.importorskip("torch")


def test_an_unmodified_script_across_crossed_ports(lab):
    cluster = lab("crossed")
    outcome = cluster.run(f"NCCL_SOCKET_IFNAME=enp1s0f1np1 allclear run $LAB_NODES --per-node gpu -- {SCRIPT}")
    assert outcome.status == 0, outcome
    assert sorted(outcome.out.splitlines()) == [f"rank {rank} of 2: sum 3.0 to 3.0" for rank in (0, 1)]
    assert "your NCCL_SOCKET_IFNAME=enp1s0f1np1 can't work on node2" in outcome.err
    assert cluster.sent("node2", "enp1s0f0np0") + cluster.sent("node2", "enP2p1s0f0np0") > 16 * MIB
    assert cluster.sent("node2", "enP7s7") < 2 * MIB


def test_a_stall_names_the_rank_that_lags(lab):
    cluster = lab("crossed")
    outcome = cluster.run(f"allclear run $LAB_NODES --stall 15 -- {SCRIPT} lag")
    assert outcome.status == 124, outcome
    assert "rank-stuck" in outcome.err and "Rank 1 on node2" in outcome.err, outcome
    assert "all_reduce.py:17" in outcome.err, outcome
    cluster.until(GPU_IS_FREE, seconds=10)


def test_clean_ends_an_orphan_of_torchrun_that_holds_the_gpu(lab):
    cluster = lab("healthy")
    hold = "import torch, time; x = torch.ones(1 << 28, device='cuda'); open('/tmp/test-up', 'w'); time.sleep(600)"
    cluster.on("node2", f'echo "{hold}" > /tmp/test-hold.py')
    cluster.sh(f"ssh -f node2 '{sys.executable} -m torch.distributed.run --standalone --local-addr 127.0.0.1"
               " /tmp/test-hold.py &> /dev/null'")
    cluster.until("lab-on node2 test -e /tmp/test-up")
    assert not any(each["ended"] for each in cluster.run("allclear clean $LAB_NODES --yes --json").report["processes"])

    cluster.on("node2", "kill -KILL $(pgrep -f 'torch.distributed.ru[n]')")
    assert [cause for cause, _ in cluster.check().faults] == ["leftover-processes", "gpu-busy"]
    (orphan,) = cluster.run("allclear clean $LAB_NODES --yes --json").report["processes"]
    assert (orphan["node"], orphan["launcher"], orphan["ended"]) == ("node2", "torchrun", True)
    assert "/dev/nvidia-uvm" in orphan["devices"]
    cluster.until(GPU_IS_FREE, seconds=10)
