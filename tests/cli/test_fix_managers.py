"""A repair holds under the real manager of its port, which is running before the fix."""

import pytest
from repairs import FIX, assert_repaired

PORTS = ("enp1s0f1np1", "enP2p1s0f1np1")
# Where /sys is read-only, neither manager waits for udev.
PREPARE = r"""mount -o remount,bind,ro /sys; install -d -o 4242 -g 4242 /run/systemd/netif
    echo systemd-network:x:4242:4242::/:/bin/false >> /etc/passwd; echo systemd-network:x:4242: >> /etc/group
    printf '%s\n' [main] auth-polkit=false 'no-auto-default=*' dns=none [connection] ipv4.dhcp-timeout=2 [device] \
      carrier-wait-timeout=200 [keyfile] 'unmanaged-devices=interface-name:enP7s7' \
      > /etc/NetworkManager/NetworkManager.conf
"""
FAILS_ONCE = """#!/bin/sh
    if [ "$2" = up ] && mkdir /tmp/test-failed 2> /dev/null; then echo activation failed >&2; exit 4; fi
    exec /usr/bin/nmcli "$@"
"""
DHCP = {"keyfile": "auto", "netplan": "dhcp4: true", "network": "DHCP=ipv4"}
LINK_LOCAL = {"keyfile": "link-local", "netplan": "link-local: [ipv4]", "network": "LinkLocalAddressing=yes"}


def keyfiles(method):
    return "".join(f"""printf '%s\\n' [connection] id=own-{port} type=ethernet interface-name={port} [ipv4] \
        method={method["keyfile"]} [ipv6] method=link-local > /etc/NetworkManager/system-connections/{port}.nmconnection
        """ for port in PORTS)


def netplan(renderer, method):
    ports = ", ".join(f"{port}: {{{method['netplan']}}}" for port in PORTS)
    return f"echo 'network: {{version: 2, renderer: {renderer}, ethernets: {{{ports}}}}}' > /etc/netplan/01-own.yaml"


def network_file(method):
    """One for all fabric ports."""
    return (f"printf '%s\\n' [Match] 'Name=en*f1np1' [Network] {method['network']} "
            "> /etc/systemd/network/05-own.network;"
            "chmod 644 /etc/systemd/network/05-own.network")


class Managed:
    def __init__(self, cluster, daemon, configuration):
        self.cluster, self.daemon = cluster, daemon
        self.everywhere(f"{PREPARE} umask 77; {configuration}")
        self.start()

    def everywhere(self, script):
        return [self.cluster.on(node, script) for node in self.cluster.nodes]

    def start(self):
        self.everywhere("umask 22; /lib/netplan/generate 2> /dev/null")
        if self.daemon == "NetworkManager":
            self.everywhere("NetworkManager &> /dev/null")
            ready = "nmcli -g GENERAL.STATE device show enP2p1s0f1np1 2> /dev/null | grep -qv 'unmanaged\\|unavailable'"
        else:
            self.everywhere("setsid -f /lib/systemd/systemd-networkd &> /dev/null")
            ready = "test $(grep -ls ^NETWORK_FILE /run/systemd/netif/links/* | wc -l) = 2"
        self.everywhere(f"for _ in $(seq 300); do {ready} && exit; sleep 0.1; done; false")

    def stop(self):
        self.everywhere(f"pkill -x {self.daemon}; while pgrep -x {self.daemon}; do sleep 0.05; done")

    def addresses(self):
        return self.everywhere("; ".join(f"ip -4 -o address show {port} | awk '{{print $4}}' | sort" for port in PORTS))

    def until_addresses(self, condition):
        for _ in range(200):
            if condition(self.addresses()):
                return
            self.cluster.sh("sleep 0.2")
        raise AssertionError(self.addresses())


SETUPS = {
    "NetworkManager": ("NetworkManager", keyfiles),
    "netplan-NetworkManager": ("NetworkManager", lambda method: netplan("NetworkManager", method)),
    "networkd": ("systemd-network", network_file),
    "netplan-networkd": ("systemd-network", lambda method: netplan("networkd", method)),
}


@pytest.mark.parametrize("setup, method", [*((name, DHCP) for name in SETUPS), ("NetworkManager", LINK_LOCAL),
                                           ("networkd", LINK_LOCAL)],
                         ids=lambda value: value if isinstance(value, str) else value["keyfile"])
def test_a_repair_outlasts_dhcp_a_carrier_loss_a_restart_and_a_reboot(with_services, setup, method):
    cluster = with_services("unaddressed")
    daemon, configure = SETUPS[setup]
    managed = Managed(cluster, daemon, configure(method))
    if method is LINK_LOCAL:
        managed.until_addresses(lambda found: all(each.count("169.254") == 2 for each in found))
    files = "ls /etc/netplan /etc/systemd/network /etc/NetworkManager/system-connections"
    files_before = managed.everywhere(files)

    assert "kept until reboot" in cluster.sh(FIX)
    repaired = managed.addresses()
    assert "192.168." in repaired[1] and managed.everywhere(files) == files_before

    cluster.on("node2", "; ".join(f"ip link set {port} down" for port in PORTS) + "; sleep 3; " +
               "; ".join(f"ip link set {port} up" for port in PORTS))
    managed.until_addresses(lambda found: found == repaired)
    managed.stop()
    managed.start()
    cluster.sh("sleep 3")
    managed.until_addresses(lambda found: found == repaired)

    cluster.sh(FIX + " --persist")
    managed.stop()
    managed.everywhere("rm -rf /run/NetworkManager/* /run/systemd/network/* /run/systemd/netif/*/*; " +
                       "; ".join(f"ip -4 address flush {port}" for port in PORTS))
    managed.start()
    managed.until_addresses(lambda found: found == repaired)
    assert_repaired(cluster)

    cluster.sh("allclear fix $LAB_NODES --undo --yes")
    managed.until_addresses(lambda found: "192.168." not in "".join(found))
    assert managed.everywhere(files) == files_before


def test_ports_that_network_manager_has_given_up_on(with_services):
    cluster = with_services("unaddressed")
    managed = Managed(cluster, "NetworkManager", "")
    assert "kept and persisted" in cluster.sh(FIX + " --persist")
    assert_repaired(cluster)
    cluster.sh("allclear fix $LAB_NODES --undo --yes")
    assert managed.addresses() == ["", ""] and "allclear" not in cluster.on("node2", "nmcli connection")


def test_a_second_repair_that_network_manager_cannot_activate_is_taken_back(with_services):
    cluster = with_services("unaddressed")
    managed = Managed(cluster, "NetworkManager", "")
    cluster.sh(FIX)
    cluster.on("node1", f"ip link set {PORTS[0]} mtu 9000")
    profiles = "; ".join(f"nmcli -g 802-3-ethernet.mtu,ipv4.addresses con show allclear-{port}" for port in PORTS)
    before = managed.everywhere(profiles)
    managed.everywhere(f"mount -t tmpfs tmpfs /usr/local/sbin; cd /usr/local/sbin; echo '{FAILS_ONCE}' > nmcli;"
                       "chmod +x nmcli")

    failed = cluster.run(FIX)
    assert failed.status != 0 and "activation failed" in failed.out + failed.err, failed
    assert managed.everywhere(profiles) == before

    managed.everywhere("umount /usr/local/sbin")
    assert "kept and persisted" in cluster.sh(FIX + " --persist")
    assert_repaired(cluster)
    assert "mtu=9000" in cluster.on("node2", "cat /etc/NetworkManager/system-connections/allclear-*")


def test_two_sparks_that_are_reached_by_their_link_local_addresses(with_services):
    cluster = with_services("use unaddressed\nsysctl * net.ipv4.conf.*.arp_ignore=1")
    managed = Managed(cluster, "NetworkManager", keyfiles(LINK_LOCAL))
    managed.until_addresses(lambda found: all(each.count("169.254") == 2 for each in found))
    # The port whose route comes first is the one that works.
    port = cluster.sh("ip route get 169.254.1.1").split("dev ")[1].split()[0]
    cluster.on("node2", f"ip route prepend 169.254.0.0/16 dev {port}")
    hosts = " ".join(each.split()[2].split("/")[0] for each in managed.everywhere(f"ip -br -4 address show {port}"))
    assert "kept and persisted" in cluster.sh(f"allclear fix {hosts} --apply --yes --persist")
    repaired = managed.addresses()
    cluster.on("node2", f"ip link set {port} down; sleep 2; ip link set {port} up")
    managed.until_addresses(lambda found: found == repaired)
    assert_repaired(cluster, hosts)


@pytest.mark.parametrize("daemon, configuration", [("NetworkManager", ""), ("systemd-network", network_file(DHCP))])
def test_the_printed_commands_hold_when_pasted(with_services, daemon, configuration):
    cluster = with_services("use unaddressed\nset node1/enp1s0f1np1 mtu=9000")
    managed = Managed(cluster, daemon, configuration)
    # A port without a profile has no address at all, and the first round only finds its cable.
    for _ in range(2):
        managed.until_addresses(lambda _: "tentative" not in "".join(managed.everywhere("ip address")))
        for step in cluster.run("allclear fix $LAB_NODES --json").report["repairs"]:
            cluster.on(step["node"], step["command"].removeprefix("sudo "))
        cluster.sh("sleep 1")
    cluster.on("node2", "ip link set enp1s0f1np1 down; sleep 2; ip link set enp1s0f1np1 up")
    managed.until_addresses(lambda found: all(each.count("192.168.") == 2 for each in found))
    assert managed.everywhere("cat /sys/class/net/enp1s0f1np1/mtu") == ["9000\n"] * 2
    assert_repaired(cluster)
