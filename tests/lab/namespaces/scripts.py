"""From a cluster to shell scripts and configuration files."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import lab_on
from namespaces.cluster import Cluster, MANAGEMENT, Node, Port, Switch

LAB_DIR = Path(lab_on.LAB_PATH)
HOME = "/run/home"
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def feed(command: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{command} <<'END'", *lines, "END\n"]) if lines else ""


def shaper(device: str, rate: str) -> str:
    return f"qdisc add dev {device} root tbf rate {rate} burst 128k latency 50ms"


def switch_script(cluster: Cluster) -> str:
    """Creates every bridge and cable."""
    ip = ["link set lo up"]
    ip += [f"link add {name} up type bridge mcast_snooping 0" for name in cluster.switches]
    ip += [f"link set {MANAGEMENT} address 02:00:00:00:00:01"]
    ip += [f"address add {cluster.gateway} dev {MANAGEMENT}"]
    tc = []

    def end(port: Port) -> str:
        # An offloaded burst passes any MTU, so frames that a switch must drop go one by one.
        too_large = isinstance(port.peer, Switch) and port.mtu > port.peer.mtu
        frames = " gso_max_segs 1" if too_large else ""
        return (
            f"name {port.name} index {port.index} address {port.mac} mtu {port.mtu}{frames}"
            f" netns {LAB_DIR}/{port.node.name}/proc/ns/net"
        )

    for port in (port for node in cluster.nodes for port in node.ports.values()):
        if isinstance(port.peer, Port):
            if port.index < port.peer.index:
                ip.append(f"link add {end(port)} type veth peer {end(port.peer)}")
            continue
        far = f"name {port.far_end} index {port.index + 100_000}"
        if port.peer is not None:
            far += f" mtu {port.peer.mtu} up master {port.peer.name}"
        ip.append(f"link add {far} type veth peer {end(port)}")
        ip.append(f"link property add dev {port.far_end} altname {port.node.name}.{port.name}")
        if port.rate is not None:
            tc.append(shaper(port.far_end, port.rate))
    return feed("ip -batch -", ip) + feed("tc -batch -", tc)


def node_script(cluster: Cluster, node: Node, static_arp: bool) -> str:
    """Configures one node's ports and packet filter."""
    ip, tc = ["link set lo up"], []
    for port in node.ports.values():
        ip.append(f"link set {port.name} up")
        if port.address is not None:
            ip.append(f"address add {port.address} brd + dev {port.name}")
        if static_arp and isinstance(port.peer, Switch):
            ip += permanent_neighbours(port, port.peer)
        # Management is shaped only at the switch, so a fan-out from one node stays quick.
        if port.rate is not None and port.name != cluster.management_port:
            tc.append(shaper(port.name, port.rate))
    ip.append(f"route add default via {cluster.gateway.ip} dev {cluster.management_port} onlink")

    nft = []
    if node.firewall:
        chain = "chain input { type filter hook input priority 0;"
        nft = ["table inet filter {", chain, "iif lo accept", *node.firewall, "}", "}"]

    return feed("ip -batch -", ip) + feed("tc -batch -", tc) + feed("nft -f -", nft)


def sshd_script(node: Node) -> str:
    sshd = shutil.which("sshd", path=SYSTEM_PATH)
    # Not the script's last command: as a child of init, sshd would stay in the foreground.
    return f"{sshd} -p {node.ssh_port} -E {LAB_DIR}/{node.name}/sshd.log; exit"


def permanent_neighbours(port: Port, switch: Switch) -> Iterator[str]:
    for other in switch.ports:
        if other is not port:
            for address in (other.ipv6, *([other.address.ip] if other.address else [])):
                yield f"neigh replace {address} lladdr {other.mac} dev {port.name} nud permanent"


def hosts_file(cluster: Cluster, node: Node) -> str:
    hosts = {"localhost": "127.0.0.1"}
    for other in cluster.nodes:
        if address := other.ports[cluster.management_port].address:
            hosts[other.name] = str(address.ip)
    hosts.update(node.hosts)
    return "".join(f"{address} {name}\n" for name, address in hosts.items() if address != "none")


def shared_etc_files(user: str) -> dict[str, str]:
    shell = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
    accounts = {"root": (0, 0), "sshd": (74, 74), "nobody": (65534, 65534)}
    accounts[user] = (os.getuid(), os.getgid())
    passwd = (f"{name}:*:{u}:{g}::{HOME}:{shell}\n" for name, (u, g) in accounts.items())
    return {
        "passwd": "".join(passwd),
        "group": "".join(f"{name}:*:{gid}:\n" for name, (_, gid) in accounts.items()),
        "shadow": "",
        "resolv.conf": "",
        "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files\n",
    }


SSHD_CONFIG = """\
HostKey /etc/ssh/ssh_host_ed25519_key
KexAlgorithms curve25519-sha256
PasswordAuthentication no
KbdInteractiveAuthentication no
PidFile none
PrintMotd no
StrictModes no
Subsystem sftp internal-sftp
"""
