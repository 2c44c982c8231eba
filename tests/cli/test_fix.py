"""fix repairs the network, and leaves it as it was whenever it can't finish."""

import pytest
from repairs import FIX, assert_repaired, assert_sound, state_of
from scenarios import DROP, RENAMED, SLOW
from sudo_password import PASSWORD, answering, require_password

SCENARIOS = [
    "unaddressed", "mtu", "mtu-switch", "duplicate", "miscabled", "miscabled-mesh", "firewall", "linklocal-strict",
    "linklocal-firewall", "mesh3", "ring4",
    "use ring4\nsysctl * net.ipv4.conf.*.rp_filter=1\nset */enp1s0f?np? address=none",
    "use shared-wire\nset */*f1np1 address=none",
    "use healthy\non node2 ip link set enP2p1s0f1np1 down",
    f"{RENAMED}\nset gpu09/ens3f0 address=none mtu=4000\nfirewall head {DROP}",
]


@pytest.mark.parametrize("scenario", SCENARIOS,
                         ids=[f"{n}-{text.split()[-1][:18]}" for n, text in enumerate(SCENARIOS)])
def test_repair_repeat_and_undo(broken, scenario):
    cluster = broken(scenario)
    report = cluster.run(FIX + " --json").report
    assert_sound(report, filtered="firewall" in scenario)
    assert all(step["applied"] for step in report["repairs"]), report
    assert (report["measurements"][0]["network"], report["measurements"][0]["wrong"]) == ("fabric", 0)
    cluster.assert_nothing_left()

    repaired = state_of(cluster)
    again = cluster.run(FIX + " --json").report
    assert (again["verdict"], again["repairs"], state_of(cluster)) == (report["verdict"], [], repaired)
    cluster.sh("allclear fix $LAB_NODES --undo --yes")
    assert state_of(cluster) == cluster.before


@pytest.mark.parametrize("scenario", ["unaddressed", "firewall", "ring4"])
def test_without_apply_it_prints_commands_that_work(broken, scenario):
    cluster = broken(scenario)
    outcome = cluster.run("allclear fix $LAB_NODES --json")
    assert outcome.status == 0 and state_of(cluster) == cluster.before
    for step in outcome.report["repairs"]:
        assert step["command"] in outcome.err
        cluster.on(step["node"], step["command"].removeprefix("sudo "))
    assert_repaired(cluster, filtered=scenario == "firewall")


def test_it_asks_first(broken):
    cluster = broken("mtu")
    assert cluster.run("allclear fix $LAB_NODES --apply").status == 1
    cluster.run("echo n | script -qec 'allclear fix $LAB_NODES --apply' /dev/null")
    assert state_of(cluster) == cluster.before


def test_the_address_that_ssh_came_in_by_is_kept(broken):
    cluster = broken("linklocal-strict")
    hosts = "169.254.120.36 169.254.164.220"
    cluster.sh(f"allclear fix {hosts} --apply --yes")
    assert "169.254.164.220/16" in cluster.on("node2", "ip address show enp1s0f1np1")
    assert_repaired(cluster, hosts)


def test_undo_keeps_an_address_that_a_login_needs(broken):
    cluster = broken("unaddressed")
    cluster.sh(FIX)
    outcome = cluster.run("allclear fix 192.168.100.1 192.168.100.2 --undo --yes")
    assert outcome.status == 1 and "which a login" in outcome.err
    assert_repaired(cluster)


def test_undo_needs_the_hosts_and_the_printed_command_has_them(broken):
    cluster = broken("unaddressed")
    printed = cluster.sh(FIX).split("To take them back: ")[1].strip()
    outcome = cluster.run("allclear fix --undo --yes")
    assert outcome.status == 2 and printed in outcome.err
    cluster.sh(printed + " --yes")
    assert state_of(cluster) == cluster.before


def test_undo_changes_no_node_under_a_live_job(broken):
    cluster = broken("ring4")
    cluster.sh(FIX)
    repaired = state_of(cluster)
    address = cluster.sh("ip -br -4 address show enp1s0f0np0").split()[2].split("/")[0]
    cluster.sh("/usr/bin/python3 -m http.server 8000 &> /dev/null & sleep 0")
    cluster.until("ss -ltn | grep -q 8000")
    cluster.sh(f"ssh -f node3 'sleep 600 < /dev/tcp/{address}/8000 &> /dev/null'")
    cluster.until("ss -Htn state established sport 8000 | grep -q .")
    outcome = cluster.run("allclear fix $LAB_NODES --undo --yes")
    assert outcome.status == 1 and "carries a connection" in outcome.err and state_of(cluster) == repaired


def test_a_step_that_could_not_be_undone_is_kept_for_the_next_try(broken):
    cluster = broken("unaddressed")
    cluster.sh(FIX)
    rename = "ip link set {0} down; ip link set {0} name {1}; ip link set {1} up"
    cluster.on("node2", rename.format("enp1s0f1np1", "away") + "; ip -4 address flush enP2p1s0f1np1")
    assert cluster.run("allclear fix $LAB_NODES --undo --yes").status == 1
    cluster.on("node2", rename.format("away", "enp1s0f1np1"))
    cluster.sh("allclear fix $LAB_NODES --undo --yes")
    assert state_of(cluster) == cluster.before


@pytest.mark.parametrize("unaddressed", ["node2", "node[12]"])
def test_no_neighbours_address_is_given_out(broken, unaddressed):
    cluster = broken(f"use switch:4\nset {unaddressed}/enp1s0f1np1 address=none\n"
                     "set node3/enp1s0f1np1 address=192.168.100.2/24\nset node4/enp1s0f1np1 address=192.168.100.3/24")
    cluster.sh("allclear fix node1 node2 --apply --yes")
    addresses = [cluster.on(node, "ip -br -4 address show enp1s0f1np1").split()[2] for node in cluster.nodes]
    assert len(set(addresses)) == 4


def test_new_subnets_collide_with_nothing(broken):
    cluster = broken("use unaddressed\non node2 ip route add 192.168.0.0/17 via 10.0.0.254")
    cluster.sh(FIX)
    assert "192.168.128.2/24" in cluster.on("node2", "ip address")


def test_a_ring_forwards_only_between_its_fabric_ports(broken):
    cluster = broken("ring4")
    cluster.sh(FIX)
    route = "lab-on node2 ip route get %s from 192.168.100.1 iif enp1s0f1np1"
    assert cluster.run(route % "192.168.101.3").status == 0
    assert cluster.run(route % "10.0.0.3").status != 0
    assert cluster.on("node2", "cat /proc/sys/net/ipv4/conf/enP7s7/forwarding") == "0\n"


def test_a_firewall_opens_for_the_peers_only(broken):
    cluster = broken("firewall")
    cluster.sh(FIX)
    cluster.sh("ssh -f node2 '/usr/bin/python3 -m http.server 8000 &> /dev/null'")
    cluster.until("(: > /dev/tcp/192.168.100.2/8000) 2> /dev/null")
    assert cluster.run("timeout 1 bash -c ': > /dev/tcp/10.0.0.2/8000'").status == 124


def test_a_port_that_carries_a_job_is_refused(broken):
    cluster = broken("mtu")
    cluster.sh("ssh -f node2 '/usr/bin/python3 -m http.server 8000 &> /dev/null'")
    cluster.until("lab-on node2 ss -ltn | grep -q 8000")
    cluster.sh("sleep 600 < /dev/tcp/192.168.100.2/8000 & sleep 0.2")
    assert "Refused: enp1s0f1np1 of node1 carries a connection" in cluster.run("allclear fix $LAB_NODES").out
    cluster.run(FIX)
    assert cluster.on("node2", "cat /sys/class/net/enp1s0f1np1/mtu") == "1500\n"


@pytest.mark.parametrize("moment", ["lab-on node2 ip address | grep -q 192.168.101.2",
                                    "grep -q Applied /tmp/test-out",
                                    "grep -q Applied /tmp/test-out && lab-on node2 pgrep -f 'internal stream-sen[d]'"],
                         ids=["applying", "between-logins", "checking"])
def test_killing_the_controller_leaves_each_node_as_it_was(broken, moment):
    cluster = broken("use duplicate" + SLOW)
    cluster.sh(f"{FIX} --connect-timeout 3 &> /tmp/test-out & sleep 0")
    cluster.until(moment)
    cluster.sh("kill -KILL $(pgrep -f '^allclear fix')")
    cluster.assert_nothing_left(seconds=40)
    assert state_of(cluster) == cluster.before


def test_a_node_that_no_fresh_login_reaches_rolls_back_by_itself(broken):
    cluster = broken("use mtu" + SLOW)
    cluster.sh(f"({FIX} --connect-timeout 2; echo status $?) &> /tmp/test-out & sleep 0")
    cluster.until("lab-on node2 pgrep -f 'internal stream-sen[d]'")
    cluster.on("node2", "kill $(ss -Hltnp sport 22 | grep -o 'pid=[0-9]*' | head -1 | cut -d= -f2)")
    cluster.until("grep -q status /tmp/test-out")
    assert "a fresh login failed" in cluster.sh("cat /tmp/test-out") and "status 1" in cluster.sh("cat /tmp/test-out")
    cluster.assert_nothing_left(seconds=40)
    assert state_of(cluster) == cluster.before


def test_a_repair_that_does_not_help_is_rolled_back(broken):
    cluster = broken("use firewall\non node2 nft 'add table inet early; add chain inet early c "
                     f"{{ type filter hook prerouting priority 0; }}; add rule inet early c iifname != lo {DROP}'")
    outcome = cluster.run(FIX)
    assert outcome.status == 1 and "rolled back" in outcome.err
    assert state_of(cluster) == cluster.before


def test_sudos_password_is_asked_for_once(broken):
    cluster = broken("unaddressed")
    for node in cluster.nodes:
        require_password(cluster, node)
    fix = "allclear fix nobody@node1 nobody@node2 --apply --yes"
    assert "password is required" in cluster.run(f"setsid -w {fix}").err
    assert cluster.run(answering(fix, "wrong")).status == 1
    assert state_of(cluster) == cluster.before
    out = cluster.sh(answering(fix, PASSWORD))
    assert out.count("Password") == 1 and PASSWORD not in out
    assert_repaired(cluster)
