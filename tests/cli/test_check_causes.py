"""check names the cause and the culprit of each fault of a network or a host."""

import pytest
from scenarios import DROP, NO_IPV6, RENAMED

BOTH = ["node1", "node2"]
OUTBOUND = "nft 'add table inet out; add chain inet out o { type filter hook output priority 0; }; " \
           "add rule inet out o oifname != lo tcp dport != 22 tcp flags & (syn|ack) == syn %s'"

FAULTS = {
    "unaddressed": ("degraded", [("address-missing", BOTH)]),
    "use unaddressed" + NO_IPV6: ("degraded", [("address-missing", BOTH)]),
    "duplicate": ("degraded", [("address-duplicate", BOTH)]),
    "miscabled": ("degraded", [("miscabled", BOTH)]),
    "miscabled-mesh": ("degraded", [("miscabled", ["node3"])]),
    "ring4": ("degraded", [("no-route", ["node1", "node2", "node3", "node4"])]),
    "mtu": ("usable", [("mtu-mismatch", BOTH)]),
    "mtu-switch": ("degraded", [("mtu-mismatch", BOTH)]),
    "firewall": ("broken", [("firewall", ["node2"])]),
    "linklocal-firewall": ("broken", [("firewall", ["node2"]), ("subnet-ambiguous", BOTH)]),
    "linklocal-strict": ("usable", [("subnet-ambiguous", BOTH)]),
    "loopback-name": ("usable", [("name-resolution", BOTH)]),
    "slow-link": ("degraded", [("link-slow", ["node6"])]),
    "use switch:3\nset node1/enp1s0f1np1 rate=100mbit": ("degraded", [("link-slow", ["node1"])]),
    "use switch:4\non switch ip link set node3.enp1s0f1np1 down": ("degraded", [("link-down", ["node3"])]),
    "use healthy\non node2 ip link set enP2p1s0f1np1 down": ("usable", [("link-down", ["node2"])]),
    "use healthy\non node2 mount -o remount,size=1m /dev/shm": ("usable", [("shm-too-small", ["node2"])]),
    "use switch:3\non node2 mount -o remount,size=64k /tmp": ("broken", [("disk-full", ["node2"])]),
    "use switch:4\nset */enp1s0f1np1 rate=200mbit\nset node3/enp1s0f1np1 rate=120mbit":
        ("degraded", [("link-slow", ["node3"])]),
    "use healthy\non node1 " + OUTBOUND % "drop": ("broken", [("firewall", ["node1"])]),
    "use healthy\non node2 " + OUTBOUND % "reject": ("broken", [("firewall", ["node2"])]),
    "use healthy\nfirewall node1 meta l4proto tcp tcp sport != 22 drop": ("broken", [("firewall", ["node1"])]),
    # Other names and subnets, and two faults at once.
    f"{RENAMED}\nfirewall gpu08 {DROP}": ("broken", [("firewall", ["gpu08"])]),
    f"{RENAMED}\nset */ens3f0 mtu=9000\nset head/ens3f0 mtu=4200": ("usable", [("mtu-mismatch", ["head"])]),
    f"{RENAMED}\nset gpu09/ens3f0 address=none": ("degraded", [("address-missing", ["gpu09"])]),
    f"{RENAMED}\nset gpu09/ens3f0 address=10.77.0.2/24": ("degraded", [("address-duplicate", ["gpu08", "gpu09"])]),
    f"{RENAMED}\nset gpu09/ens3f0 mtu=9000\nfirewall head {DROP}":
        ("broken", [("firewall", ["head"]), ("mtu-mismatch", ["gpu09"])]),
    f"use unaddressed\nfirewall node2 {DROP}": ("broken", [("firewall", ["node2"]), ("address-missing", BOTH)]),
    "use docker0\nset node2/*f1np1 mtu=9000": ("usable", [("mtu-mismatch", BOTH), ("interface-wrong", BOTH)]),
    "use dead-node\nset node2/enp1s0f1np1 mtu=9000":
        ("broken", [("ssh-unreachable", ["node3"]), ("mtu-mismatch", ["node2"])]),
}


@pytest.mark.parametrize("scenario", FAULTS,
                         ids=[f"{n}-{faults[0][0]}" for n, (_, faults) in enumerate(FAULTS.values())])
def test_a_faulty_cluster(lab, scenario):
    cluster = lab(scenario)
    report = cluster.check("$LAB_NODES --connect-timeout 5")
    assert (report["verdict"], report.faults) == FAULTS[scenario], report
    assert report["findings"][0]["evidence"] and report["findings"][0]["fix"]
    if report["verdict"] != "broken":
        assert report["measurements"][0]["wrong"] == 0
    cluster.assert_nothing_left()


@pytest.mark.parametrize("rule, culprit, direction", [
    ("on node1 " + OUTBOUND % "reject with tcp reset", "node1", "outgoing"),
    ("firewall node2 tcp flags & (syn|ack) == syn tcp dport != 22 reject with tcp reset", "node2", "incoming"),
], ids=["sender", "receiver"])
def test_whose_filter_sent_a_reset_is_told_without_root(lab, rule, culprit, direction):
    report = lab("use healthy\n" + rule, user=True).check()
    assert report.faults == [("firewall", [culprit])] and direction in report["findings"][0]["summary"], report


def test_a_narrow_switch_is_measured(lab):
    finding = lab("mtu-switch").check()["findings"][0]
    assert finding["confidence"] == "proved"
    assert "packets of 9000 bytes are lost, and 1500 arrive" in finding["evidence"][0]


def test_a_port_that_the_user_names_is_taken(lab):
    cluster = lab("healthy")
    cluster.sh("/usr/bin/python3 -m http.server 23456 &> /dev/null & sleep 0")
    cluster.until("ss -ltn | grep -q 23456")
    report = cluster.check(env="MASTER_PORT=23456")
    assert report.faults == [("port-in-use", ["node1"])]
    assert "python3" in report["findings"][0]["evidence"][1]


@pytest.mark.parametrize("setting, cause", [
    ("NCCL_ALGO=Tree", "nodes-differ"), ("NCCL_IB_DISABLE=true", "setting-invalid"),
    ("NCCL_SOCKET_IFNAMES=eth0", "setting-invalid"), ("NCCL_PROTO=“Simple”", "pasted-typography"),
])
def test_a_setting_of_one_node(lab, setting, cause):
    cluster = lab("switch:3")
    cluster.on("node3", f"echo 'export {setting}' >> ~/.bashrc")
    assert cluster.check().faults == [(cause, ["node3"])]


def test_an_exported_setting_that_mpirun_would_leave_behind_is_a_note(lab):
    report = lab("healthy").check(env="NCCL_DEBUG=WARN")
    assert (report["verdict"], report["findings"][0]["cause"]) == ("clear", "env-not-forwarded")
    assert "-x NCCL_DEBUG" in report["findings"][0]["fix"][0]


def test_mpicc_and_mpirun_of_different_mpis(lab):
    cluster = lab("healthy")
    cluster.sh("mkdir /tmp/test-bin; ln -s $(which mpicc.mpich) /tmp/test-bin/mpicc")
    assert cluster.check(env="PATH=/tmp/test-bin:$PATH").faults == [("mpi-mismatch", ["node1"])]
