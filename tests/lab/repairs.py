"""What the tests of fix share."""

import pytest
from harness import MIB

FIX = "allclear fix $LAB_NODES --apply --yes"
STATE = """ip -br -4 address; ip -o link | grep -o '^[0-9]*: [^:]*\\|mtu [0-9]*'; ip route; ip rule; nft -s list ruleset
    cat /proc/sys/net/ipv4/conf/*/{forwarding,rp_filter}; find /var/lib /etc/netplan -type f"""
# The lab's nodes share the machine's files, where fix would write.
OWN_FILES = "\non * mount -t tmpfs tmpfs /var/lib && mount -t tmpfs tmpfs /etc/netplan"


def start_broken(lab, scenario, **options):
    cluster = lab((scenario if " " in scenario else f"use {scenario}") + OWN_FILES, **options)
    if cluster.sh("id -u") != "0\n":
        pytest.skip("needs root")
    cluster.before = state_of(cluster)
    return cluster


def state_of(cluster):
    return {node: cluster.on(node, STATE) for node in cluster.nodes}


def assert_sound(report, filtered=False):
    """A filter is opened on the fabric only, so Open MPI still needs settings that keep it off the other port."""
    outcome = (report["verdict"], [cause for cause, _ in report.faults])
    assert outcome == (("usable", ["interface-wrong"]) if filtered else ("clear", [])), report


def assert_repaired(cluster, hosts="$LAB_NODES", filtered=False):
    report = cluster.check(hosts)
    assert_sound(report, filtered)
    proof = report["measurements"][0]
    assert (proof["network"], proof["wrong"]) == ("fabric", 0), report
    assert (proof["ranks"], proof["bytes"]) == (len(cluster.nodes), 16 * MIB)
