"""check maps the cabling, and proves a collective over the fabric."""

import pytest
from harness import MIB
from scenarios import NO_IPV6

TWINS = ["enp1s0f1np1", "enP2p1s0f1np1"]
PAIR = [{f"node1/{port}", f"node2/{port}"} for port in TWINS]
CROSSED = [
    {"node1/enp1s0f1np1", "node2/enp1s0f0np0"},
    {"node1/enP2p1s0f1np1", "node2/enP2p1s0f0np0"},
]
BOTH = ["node1", "node2"]


def ring(count):
    return [{f"node{n}/enp1s0f0np0", f"node{n % count + 1}/enp1s0f1np1"} for n in range(1, count + 1)]


SCENARIOS = {
    "healthy": (PAIR, "mpi", []),
    "shared-wire": ([PAIR[0] | PAIR[1]], "mpi", []),
    "bare": (PAIR, "gloo", []),
    "linklocal": (PAIR, "mpi", [("subnet-ambiguous", BOTH)]),
    "crossed": (CROSSED, "mpi", []),
    "docker0": (PAIR, "mpi", [("interface-wrong", BOTH)]),
    "mesh3": (ring(3), "gloo", [("no-route", ["node1", "node2", "node3"])]),
    "switch:8": ([{f"node{n}/enp1s0f1np1" for n in range(1, 9)}], "mpi", []),
}


def assert_proved_on_fabric(report, ranks):
    proof = report["measurements"][0]
    assert (proof["ranks"], proof["wrong"], proof["transport"], proof["network"]) == (ranks, 0, "tcp", "fabric")
    assert proof["bytes"] >= 16 * MIB
    assert proof["algbw"] == pytest.approx(proof["bytes"] / proof["time_us"] / 1000, rel=0.01)
    assert proof["busbw"] == pytest.approx(proof["algbw"] * 2 * (ranks - 1) / ranks, rel=0.01)


@pytest.mark.parametrize("ipv6", ["", NO_IPV6], ids=["ipv6", "no-ipv6"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_working_clusters(lab, scenario, ipv6):
    segments, engine, faults = SCENARIOS[scenario]
    cluster = lab(f"use {scenario}{ipv6}", user=bool(ipv6))
    report = cluster.check()

    assert report.faults == faults
    assert report["verdict"] == ("usable" if faults else "clear")
    assert report.segments("fabric") == set(map(frozenset, segments))
    assert report.segments("management") == {frozenset(f"{node}/enP7s7" for node in cluster.nodes)}
    assert report["measurements"][0]["engine"] == engine
    assert_proved_on_fabric(report, len(cluster.nodes))
    # By the kernel's count, and not by ours.
    assert cluster.sent("node2", "enP7s7") < 2 * MIB
    cluster.assert_nothing_left()


@pytest.mark.parametrize("engine", ["mpi", "gloo"])
def test_both_rails_carry_the_collective(lab, engine):
    report = lab("healthy").check(f"$LAB_NODES --engine {engine}")
    assert report["measurements"][0]["engine"] == engine
    assert set(report["measurements"][0]["devices"]) == set(TWINS)


def test_other_names_subnets_and_host_order(lab):
    cluster = lab("""
        management eno1 172.20.4.0/22
        ports ens3f0 ens3f1
        nodes gpu[07-09] head:2200
        switch leaf gpu*/ens3f0 head/ens3f1 net=10.77.0.0/24
        set */ens3f* mtu=9000""")
    report = cluster.check("head:2200 'gpu[08-09],gpu07'")
    assert report["verdict"] == "clear"
    assert report.segments("fabric") == {frozenset(["gpu07/ens3f0", "gpu08/ens3f0", "gpu09/ens3f0", "head/ens3f1"])}
    assert report.env("head")["GLOO_SOCKET_IFNAME"] == "ens3f1"
    assert_proved_on_fabric(report, 4)


def test_logging_in_over_the_fabric_does_not_make_it_management(lab):
    report = lab("healthy").check("192.168.100.1 192.168.100.2")
    assert report["verdict"] == "clear"
    assert report.segments("management") == {frozenset(["192.168.100.1/enP7s7", "192.168.100.2/enP7s7"])}


def test_the_only_network_is_the_fabric(lab):
    report = lab("nodes node1 node2\nset */enP7s7 rate=none").check()
    assert report["verdict"] == "clear"
    assert report.segments("fabric") == {frozenset(["node1/enP7s7", "node2/enP7s7"])}


def test_a_controller_that_is_no_node(lab):
    report = lab("switch:3").check("node2 node3")
    assert report["verdict"] == "clear"
    assert_proved_on_fabric(report, 2)


def test_a_fabric_with_only_ipv6_addresses(lab):
    report = lab("""use unaddressed
        on node1 ip address add fd00:7::1/64 dev enp1s0f1np1 && ip link set enP2p1s0f1np1 down
        on node2 ip address add fd00:7::2/64 dev enp1s0f1np1""").check("node1 fd00:7::2")
    assert report["verdict"] == "clear"
    assert report.env("node1")["NCCL_SOCKET_FAMILY"] == "AF_INET6"
    assert_proved_on_fabric(report, 2)


def test_twins_in_one_subnet_on_one_wire(lab):
    report = lab("nodes node1 node2\nswitch wire */*f1np1\n" + "".join(
        f"set node{n}/{port} address=169.254.{n}.{i + 1}/16\n" for n in (1, 2) for i, port in enumerate(TWINS)
    )).check()
    assert report.faults == [("subnet-ambiguous", BOTH)]
    assert_proved_on_fabric(report, 2)


def test_a_ring_is_mapped_in_any_order_without_addresses(lab):
    cables = "".join(f"cable {' '.join(sorted(cable))}\n" for cable in ring(6))
    report = lab(f"nodes node[1-6]\n{cables}").check("node1 node4 node2 node6 node3 node5 --engine gloo")
    assert report.segments("fabric") == set(map(frozenset, ring(6)))
    assert report["verdict"] == "degraded"


def test_cables_are_found_through_firewalls(lab):
    cluster = lab("""use crossed
        firewall * ct state established,related accept
        firewall * tcp dport { 22, 2222 } accept
        firewall * meta l4proto { tcp, udp } reject""")
    assert cluster.check().segments("fabric") == set(map(frozenset, CROSSED))
