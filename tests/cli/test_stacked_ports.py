"""Real bonds, VLANs, bridges, macvlans and VRFs. The lab's kernel may lack them, so these run on emulated machines."""

import json
import shlex

from emulated import CHECK, reports

BOND_WITH_VLAN_AND_BRIDGE = """
modprobe -a bonding 8021q bridge macvlan vrf
rdma link delete rocep1s0f1
rdma link delete roceP2p1s0f1
ip -batch - <<END
address flush dev enp1s0f1np1
address flush dev enP2p1s0f1np1
link set enp1s0f1np1 down
link add fabric0 mtu 9000 type bond mode active-backup
link set enp1s0f1np1 master fabric0
link set fabric0 up
link add jobs link fabric0 up type vlan id 7
address add 192.168.100.$n/24 dev jobs
link add br0 up type bridge
link set enP2p1s0f1np1 master br0
address add 192.168.101.$n/24 dev br0
END
"""

MACVLAN = """
ip -batch - <<END
link delete br0
link add child link enP2p1s0f1np1 up type macvlan mode bridge
address add 192.168.101.$n/24 dev child
END
"""

VRF = """
ip -batch - <<END
link add red up type vrf table 10
link set jobs master red
link set child master red
END
"""


def on_both_nodes(script):
    return f"n=1 bash -ec {shlex.quote(script)} >&2; ssh node2 n=2 bash -e <<< {shlex.quote(script)} >&2"


def test_the_interface_that_has_the_address_is_used_unless_it_is_in_a_vrf():
    stages = [f"{on_both_nodes(stage)}; {CHECK}" for stage in (BOND_WITH_VLAN_AND_BRIDGE, MACVLAN, VRF)]
    bridged, macvlan, vrf = reports("healthy", *stages)
    for report, names in ((bridged, {"jobs", "br0"}), (macvlan, {"jobs", "child"})):
        assert (report["verdict"], report.faults) == ("clear", []), report
        assert set(report.env("node2")["GLOO_SOCKET_IFNAME"].split(",")) == names
    assert vrf["verdict"] == "degraded", vrf
    assert "VRF" in json.dumps(vrf["findings"])
