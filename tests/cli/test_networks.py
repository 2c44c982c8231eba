"""check, env, run and fix on the networks of tests/networks."""

import json

import pytest
from harness import MIB, ROOT
from repairs import OWN_FILES, state_of

NETWORKS = ROOT / "tests/networks"
LABELS = json.loads((NETWORKS / "expected.json").read_text())
EXPECTED = {each["scenario"].removesuffix(".lab"): each for each in LABELS}
# The nodes that fix may change, where it has a safe repair. Everywhere else it must change nothing.
REPAIRED = {
    "firewall-one-pair": ["n4"],
    "firewall-range-only": ["f1", "f2"],
    "one-subnet-rule-lost": ["bm2"],
    "proxmox-mtu": ["pve2"],
    "rails-routed-lost-route": ["hgx2"],
    "rails-swapped": ["t3"],
    "spare-ports": ["c1", "c2", "c3"],
    "sparks-ring-twins": ["sp1", "sp2", "sp3"],
    "sparks-twins-one-subnet": ["sp1", "sp2"],
}


def faults_of(report, expected):
    faults = [list(fault) for fault in report.faults]
    if "usable" not in expected["verdicts"]:
        return faults
    return [fault for fault in faults if fault[0] != "interface-wrong" or fault in expected["faults"]]


def bytes_sent(cluster, ports):
    return {(node, port): cluster.sent(node, port) for node in ports for port in ports[node]}


def assert_job_takes_the_fabric(cluster, hosts, expected, program):
    before = bytes_sent(cluster, expected["fabric"])
    cluster.sh(f"timeout 100 allclear run {hosts} --mpi -- {program}")
    after = bytes_sent(cluster, expected["fabric"])
    for node, ports in expected["fabric"].items():
        carried = {port: after[node, port] - before[node, port] for port in ports}
        enough = [count > MIB / 8 for count in carried.values()]
        assert all(enough) if expected["every_port"] else any(enough), (node, carried)


def addresses_of(cluster):
    return {node: set(cluster.on(node, "ip -o -4 address | awk '{print $4}'").split()) for node in cluster.nodes}


def assert_repaired_without_loss(cluster, hosts, nodes):
    state, addresses = state_of(cluster), addresses_of(cluster)
    report = cluster.run(f"allclear fix {hosts} --apply --yes --json").report
    assert sorted({step["node"] for step in report["repairs"]}) == nodes, report
    assert all(cause == "interface-wrong" for cause, _ in report.faults), report
    assert all(addresses[node] <= now for node, now in addresses_of(cluster).items())
    cluster.sh(f"allclear fix {hosts} --undo --yes")
    assert state_of(cluster) == state


@pytest.mark.parametrize("name", EXPECTED)
def test_network(lab, open_mpi, name):
    expected = EXPECTED[name]
    hosts = " ".join(expected.get("hosts", ["$LAB_NODES"]))
    cluster = lab((NETWORKS / expected["scenario"]).read_text() + OWN_FILES)
    # Without --apply, fix is a check that also prints its repairs.
    report = cluster.run(f"allclear fix {hosts} --json").report
    assert report["verdict"] in expected["verdicts"], report
    assert faults_of(report, expected) == expected["faults"], report
    if report["verdict"] != "broken":
        assert_job_takes_the_fabric(cluster, hosts, expected, open_mpi.all_gather)
    if report["verdict"] in ("clear", "usable") and not expected["faults"]:
        settings = cluster.run(f"allclear env {hosts} --json").report
        assert [node["env"] for node in settings["nodes"]] == [node["env"] for node in report["nodes"]]
    if not REPAIRED.get(name):
        assert report["repairs"] == []
    elif cluster.sh("id -u") == "0\n":
        assert_repaired_without_loss(cluster, hosts, REPAIRED[name])
