"""The real executable, from end to end, on the GPU servers that tests/servers describes."""

import os

import pytest
from servers import SERVERS

MOST_FAULTS = None if os.environ.get("ALLCLEAR_ALL_SERVERS") else 1
FAULTS = [(server, fault) for server in SERVERS.values() for fault in server.faults[:MOST_FAULTS]]
NODES = "$LAB_NODES --mpirun none"


@pytest.mark.parametrize("server", SERVERS.values(), ids=SERVERS)
def test_a_healthy_server_is_clear(lab, tmp_path, server):
    cluster, variables = server.start(lab, tmp_path)
    report = cluster.check(f"{NODES} --save {tmp_path}/snapshot", variables)
    proof, expected = report["measurements"][0], dict(server.healthy)
    assert (report["verdict"], proof["transport"], proof["wrong"]) == ("clear", expected.pop("transport"), 0), report
    assert proof["library"] == expected.pop("library", proof["library"])
    if proof["transport"] in ("rdma", "libfabric", "p2p"):
        assert 0.7 < report["ceiling"]["share"] <= 1
    planned = report.env("node1")
    if "cards" in expected:
        assert set(planned["NCCL_IB_HCA"][1:].split(",")) == set(expected.pop("cards").split(","))
        # A launch asks no GPU driver, and must still plan alike.
        exported = cluster.sh(f"{variables} allclear env $LAB_NODES --node node1")
        assert f"NCCL_IB_HCA='{planned['NCCL_IB_HCA']}'" in exported
        assert ("NCCL_CROSS_NIC" in exported) == ("NCCL_CROSS_NIC" in planned)
    assert {name: planned[name] for name in ("NCCL_CROSS_NIC", "NCCL_IB_DISABLE") if name in planned} == expected


@pytest.mark.parametrize("server, fault", FAULTS, ids=lambda each: each.name)
def test_a_planted_fault_is_named(lab, tmp_path, server, fault):
    cluster, variables = server.start(lab, tmp_path, fault.changes)
    report = cluster.check(f"{NODES} --save {tmp_path}/snapshot", variables)
    assert (report["verdict"], report.faults) == (fault.verdict, [(fault.cause, fault.nodes)]), report
    finding = report["findings"][0]
    assert fault.words in " ".join([finding["summary"], *finding["evidence"]]), report
    assert finding["fix"] and "{" not in " ".join(finding["fix"])


def test_the_report_draws_gpus_cards_and_rails_once_for_like_nodes(lab, tmp_path):
    cluster, variables = SERVERS["dgx-h100"].start(lab, tmp_path, [("node2", "mlx5_9", {"state": "DOWN"})])
    text = " ".join(cluster.run(f"{variables} allclear check {NODES}").out.split())
    assert text.count("GPU 1 0000:43:00.0 18 links ══ mlx5_3 (400 Gb/s, rail 1)") == 1, text
    assert "node2, where it differs: GPU 5 0000:c3:00.0 18 links ══ mlx5_9 (down)" in text
    assert "=mlx5_0,mlx5_3,mlx5_4,mlx5_5,mlx5_6,mlx5_10,mlx5_11'" in text
    assert "mlx5_1 and mlx5_7 (200 Gb/s, slower, so left to storage)" in text and "within each node: " in text


def test_a_bad_choice_of_cards_shows_as_a_bad_figure(lab, tmp_path):
    cluster, variables = SERVERS["dgx-h100"].start(lab, tmp_path)
    table = cluster.run(f"{variables} NCCL_IB_HCA==mlx5_1,mlx5_7 allclear bench all_reduce {NODES} "
                        "--per-node 4 -b 64M -e 64M -n 1").out
    # Two storage ports of 200 Gb/s, where four GPUs have a card of 400 each.
    assert "23% of the 199 GB/s" in table and table.endswith("DEGRADED\n"), table


def test_the_sites_partition_is_used(lab, tmp_path):
    cluster, variables = SERVERS["gb200"].start(lab, tmp_path, [("*", "node", {"partition_index": "1"})])
    assert "NCCL_IB_HCA=" in cluster.sh(f"{variables} NCCL_IB_PKEY=1 allclear env $LAB_NODES")
    assert "NCCL_IB_HCA=" not in cluster.run(f"{variables} allclear env $LAB_NODES").out


def test_the_real_hip_runtime_without_a_device(lab, tmp_path):
    server = SERVERS["amd-mi300x"]
    cluster, _ = server.start(lab, tmp_path)
    report = cluster.check("--mpirun none")
    gpus = report["nodes"][0]["survey"]["gpus"]
    assert (gpus["vendor"], gpus["nvml_count"], gpus.get("devices", [])) == ("amd", 8, [])
    assert "libamdhip64.so" in gpus["runtime"] and "HIP error 100" in gpus["error"]
    assert report.faults == [("gpu-not-visible", ["node1"])]
    assert "--device /dev/kfd" in report["findings"][0]["fix"][0]
