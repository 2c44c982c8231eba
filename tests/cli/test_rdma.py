"""Real verbs, on two emulated machines with Soft-RoCE."""

import pytest
from emulated import CHECK, reports


def gids(report):
    return {(link["to"]["node"], link["to"]["device"]): link["to"]["gid_index"] for link in report["rdma_links"]}


def test_healthy_rails_and_settings_that_spoil_them():
    plain, one_rail, no_provider = reports(
        "healthy", CHECK, f"NCCL_IB_HCA=rocep1s0f1 NCCL_IB_GID_INDEX=3 {CHECK}",
        f"ssh node2 mount -t tmpfs tmpfs /etc/libibverbs.d; {CHECK}")
    assert (plain["verdict"], plain.faults) == ("clear", []), plain
    assert len(plain["rdma_links"]) == 4
    assert all(link["passed"] and link["bytes"] >= 1 << 20 and link["bandwidth"] > 0 for link in plain["rdma_links"])
    assert plain.env("node2")["NCCL_IB_HCA"] == "=rocep1s0f1,roceP2p1s0f1"
    assert one_rail.faults == [("rdma-gid", ["node1", "node2"]), ("rdma-rail-unused", ["node1", "node2"])]
    assert one_rail.env("node2")["NCCL_IB_GID_INDEX"] == "1"
    assert no_provider.faults == [("rdma-device-missing", ["node2"])]


@pytest.mark.parametrize("scenario, cause, culprits", [
    ("gid", "rdma-gid", ["node2"]),
    ("memlock", "rdma-memlock", ["node2"]),
    ("one-rail-down", "link-down", ["node2"]),
    ("mtu", "mtu-mismatch", ["node1", "node2"]),
])
def test_a_fault(scenario, cause, culprits):
    (report,) = reports(scenario, CHECK)
    assert report.faults == [(cause, culprits)], report
    assert report["rdma_links"] and all(link["passed"] for link in report["rdma_links"])
    assert gids(report)["node2", "rocep1s0f1"] == (2 if scenario == "gid" else 1)


def test_rdma_blocked_while_tcp_works():
    first_flow_only = ("flush chain inet lab input; add set inet lab first { type inet_service; size 1; }; "
                       "add rule inet lab input udp dport 4791 add @first { udp sport }; "
                       "add rule inet lab input udp dport 4791 udp sport @first drop")
    report, once = reports("rdma-blocked", CHECK, f"ssh node2 \"nft '{first_flow_only}'\"; {CHECK}")
    assert (report["verdict"], report.faults) == ("degraded", [("rdma-unreachable", ["node2"])])
    assert report.env("node1")["NCCL_IB_DISABLE"] == "1"
    assert "nft" in report["findings"][0]["fix"][-1]
    assert (once["verdict"], once.faults) == ("clear", []), once
    assert any("silent once" in finding["summary"] for finding in once["findings"]), once
