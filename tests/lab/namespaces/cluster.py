"""From a scenario's text to a cluster."""

from __future__ import annotations

import fnmatch
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Interface, IPv4Network

from lab_on import LabError
from namespaces.builtin import builtin_scenario

SWITCH = "switch"
MANAGEMENT = "mgmt"
MANAGEMENT_RATE = "200mbit"
MAX_NODES = 250
SWITCH_MTU = 9216


@dataclass(eq=False)
class Node:
    name: str
    number: int
    ssh_port: int
    ports: dict[str, Port] = field(default_factory=dict)
    hosts: dict[str, str] = field(default_factory=dict)
    hidden: list[str] = field(default_factory=list)
    firewall: list[str] = field(default_factory=list)

    @property
    def host_argument(self) -> str:
        return self.name if self.ssh_port == 22 else f"{self.name}:{self.ssh_port}"

    def port(self, name: str) -> Port:
        if name not in self.ports:
            if not re.fullmatch(r"[\w-]{1,15}", name):
                raise ValueError(f"bad interface name {name!r}")
            self.ports[name] = Port(self, name, len(self.ports))
        return self.ports[name]


@dataclass(eq=False)
class Port:
    node: Node
    name: str
    slot: int
    peer: Port | Switch | None = None
    address: IPv4Interface | None = None
    mtu: int = 1500
    rate: str | None = None

    @property
    def index(self) -> int:
        # Unique in the lab: the kernel is a second late with carrier when a veth's ends share one.
        return self.node.number * 100 + self.slot

    @property
    def mac(self) -> str:
        return f"02:00:00:00:{self.node.number:02x}:{self.slot:02x}"

    @property
    def ipv6(self) -> str:
        return f"fe80::ff:fe00:{self.node.number:x}{self.slot:02x}"

    @property
    def far_end(self) -> str:
        """The name of the veth's other end, where that lies in the switch's namespace."""
        return f"n{self.node.number}p{self.slot}"


@dataclass(eq=False)
class Switch:
    name: str
    mtu: int = SWITCH_MTU
    ports: list[Port] = field(default_factory=list)


class Cluster:
    """A scenario, parsed. Each directive is a method `do_<directive>`."""

    def __init__(self, text: str) -> None:
        self.nodes: list[Node] = []
        self.switches: dict[str, Switch] = {}
        self.commands: list[tuple[list[str], str]] = []
        self.management_port = "enP7s7"
        self.management_net = IPv4Network("10.0.0.0/24")
        self.fabric_ports = ["enp1s0f0np0", "enp1s0f1np1", "enP2p1s0f0np0", "enP2p1s0f1np1"]
        self.read(text)
        if not self.nodes:
            raise LabError("the scenario has no `nodes` line")

    @property
    def gateway(self) -> IPv4Interface:
        return address_in(self.management_net, -2)

    def read(self, text: str) -> None:
        for line in map(str.strip, text.splitlines()):
            if not line or line.startswith("#"):
                continue
            words = line.split(None, 2) if line.split()[0] == "on" else line.split()
            directive = getattr(self, f"do_{words[0]}", None)
            if directive is None:
                raise LabError(f"`{line}`: unknown directive")
            try:
                directive(*words[1:])
            except TypeError:
                raise LabError(f"`{line}`: wrong number of words") from None
            except (ValueError, IndexError) as error:
                raise LabError(f"`{line}`: {error}") from None

    def match_nodes(self, pattern: str) -> list[Node]:
        nodes = [node for node in self.nodes if fnmatch.fnmatchcase(node.name, pattern)]
        if not nodes:
            raise ValueError(f"no node matches {pattern!r}")
        return nodes

    def match_ports(self, patterns: Iterable[str], *, create: bool) -> list[Port]:
        ports: list[Port] = []
        for pattern in patterns:
            nodes, _, name = pattern.partition("/")
            for node in self.match_nodes(nodes):
                names = fnmatch.filter(node.ports, name) or ([name] if create else [])
                ports += map(node.port, names)
        if not ports:
            raise ValueError("no port matches")
        return ports

    def plug(self, port: Port, peer: Port | Switch, net: str | None) -> None:
        if port.peer is not None:
            raise ValueError(f"{port.node.name}/{port.name} already has a cable")
        port.peer = peer
        if isinstance(peer, Switch):
            peer.ports.append(port)
        if net is not None:
            port.address = address_in(IPv4Network(net), port.node.number)

    def require_no_nodes(self) -> None:
        if self.nodes:
            raise ValueError("must come before `nodes`")

    def do_use(self, scenario: str) -> None:
        self.read(builtin_scenario(scenario))

    def do_management(self, interface: str, net: str) -> None:
        self.require_no_nodes()
        self.management_port, self.management_net = interface, IPv4Network(net)

    def do_ports(self, *interfaces: str) -> None:
        self.require_no_nodes()
        self.fabric_ports = list(interfaces)

    def do_nodes(self, *words: str) -> None:
        switch = self.switches.setdefault(MANAGEMENT, Switch(MANAGEMENT))
        for host in (host for word in words for host in expand_range(word)):
            name, _, ssh_port = host.partition(":")
            taken = [SWITCH, "bin", "etc", *(node.name for node in self.nodes)]
            if name in taken or not re.fullmatch(r"\w[\w.-]*", name):
                raise ValueError(f"bad or repeated node name {name!r}")
            if len(self.nodes) == MAX_NODES:
                raise ValueError(f"at most {MAX_NODES} nodes")
            node = Node(name, len(self.nodes) + 1, int(ssh_port or 22))
            self.nodes.append(node)
            port = node.port(self.management_port)
            port.rate = MANAGEMENT_RATE
            self.plug(port, switch, str(self.management_net))
            for interface in self.fabric_ports:
                node.port(interface)

    def do_cable(self, *words: str) -> None:
        patterns, options = split_options(words, "net")
        ports = self.match_ports(patterns, create=True)
        if len(ports) != 2:
            raise ValueError("a cable has two ends")
        self.plug(ports[0], ports[1], options.get("net"))
        self.plug(ports[1], ports[0], options.get("net"))

    def do_switch(self, name: str, *words: str) -> None:
        if not re.fullmatch(r"[\w-]{1,15}", name):
            raise ValueError(f"bad switch name {name!r}")
        patterns, options = split_options(words, "net", "mtu")
        switch = self.switches.setdefault(name, Switch(name))
        switch.mtu = int(options.get("mtu", switch.mtu))
        for port in self.match_ports(patterns, create=True):
            self.plug(port, switch, options.get("net"))

    def do_set(self, *words: str) -> None:
        patterns, options = split_options(words, "address", "mtu", "rate")
        for port in self.match_ports(patterns, create=False):
            port.mtu = int(options.get("mtu", port.mtu))
            if address := options.get("address"):
                port.address = None if address == "none" else IPv4Interface(address)
            if rate := options.get("rate"):
                port.rate = None if rate == "none" else rate
                if isinstance(port.peer, Port):
                    port.peer.rate = port.rate

    def do_resolve(self, nodes: str, name: str, address: str) -> None:
        for node in self.match_nodes(nodes):
            node.hosts[name] = address

    def do_hide(self, nodes: str, *patterns: str) -> None:
        for node in self.match_nodes(nodes):
            node.hidden += patterns

    def do_sysctl(self, nodes: str, *settings: str) -> None:
        for setting in settings:
            if not re.fullmatch(r"net\.[\w.*-]+=.+", setting):
                raise ValueError("only net.NAME=VALUE belongs to a single node")
            files, value = sysctl_files(setting)
            self.do_on(nodes, f'for file in {files}; do echo {shlex.quote(value)} > "$file"; done')

    def do_firewall(self, nodes: str, *rule: str) -> None:
        for node in self.match_nodes(nodes):
            node.firewall.append(" ".join(rule))

    def do_on(self, nodes: str, command: str) -> None:
        names = [SWITCH] if nodes == SWITCH else [node.name for node in self.match_nodes(nodes)]
        self.commands.append((names, command))


def address_in(net: IPv4Network, number: int) -> IPv4Interface:
    return IPv4Interface((net[number], net.prefixlen))


def expand_range(word: str) -> Iterable[str]:
    match = re.fullmatch(r"(.*)\[(\d+)-(\d+)\](.*)", word)
    if match is None:
        return [word]
    head, first, last, tail = match.groups()
    return (f"{head}{n:0{len(first)}}{tail}" for n in range(int(first), int(last) + 1))


def sysctl_files(setting: str) -> tuple[str, str]:
    name, value = setting.split("=", 1)
    return "/proc/sys/" + name.replace(".", "/"), value


def split_options(words: Sequence[str], *known: str) -> tuple[list[str], dict[str, str]]:
    options = dict(word.split("=", 1) for word in words if "=" in word)
    if unknown := options.keys() - known:
        raise ValueError(f"unknown option {min(unknown)!r}")
    return [word for word in words if "=" not in word], options
