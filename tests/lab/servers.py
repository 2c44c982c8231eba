"""Turns the nodes of a lab into the machines of tests/servers."""

import fnmatch
import ipaddress
import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT

STAND_INS = BUILD / "stand_ins"
PRELOAD = f"LD_PRELOAD={STAND_INS}/libstand_in.so ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS"
# These go into sysfs, and the stand-ins find them there.
OF_SYSFS = {"kind", "switch", "layer", "gbps", "state", "driver", "interface", "shell", "lanes", "gigatransfers",
            "trained_lanes", "trained_gigatransfers"}
COUNTERS = {"InfiniBand": ["counters/port_xmit_data", "counters/link_downed"],
            "Ethernet": ["counters/port_xmit_data", "hw_counters/roce_adp_retrans"],
            "Unknown": ["hw_counters/tx_bytes", "hw_counters/retrans_pkts"]}


def settings_in(words):
    return dict(word.split("=", 1) for word in words)


@dataclass
class Fault:
    name: str
    changes: list  # Of (node, part, settings).
    verdict: str
    cause: str
    nodes: list
    words: str


def parse_fault(name, node, *words):
    arrow = words.index("=>")
    changes = []
    for change in shlex.join(words[:arrow]).split(" + "):
        target, *settings = shlex.split(change)
        own_node, _, part = target.rpartition("/")
        changes.append((own_node or node, part, settings_in(settings)))
    verdict, cause, nodes, quoted = words[arrow + 1:]
    return Fault(name, changes, verdict, cause, nodes.split(","), quoted)


class Server:
    def __init__(self, name):
        self.name = name
        self.scenario, self.libraries, self.changes, self.faults, self.healthy = "", [], [], [], {}
        self.parts = {"node": {"kind": "node"}}
        usual = {"gpu": {}, "card": {}}
        for line in (ROOT / f"tests/servers/{name}.server").read_text().splitlines():
            kind, _, rest = line.partition(" ")
            words = [] if kind in ("#", "lab") else shlex.split(rest)
            if kind == "lab":
                self.scenario += rest + "\n"
            elif kind == "libraries":
                self.libraries = words
            elif kind == "node":
                self.parts["node"].update(settings_in(words))
            elif kind == "all":
                usual[words[0]].update(settings_in(words[1:]))
            elif kind in usual:
                self.parts[words[0]] = {"kind": kind, **usual[kind], **settings_in(words[1:])}
            elif kind == "on":
                self.changes.append((words[0], words[1], settings_in(words[2:])))
            elif kind == "healthy":
                self.healthy = settings_in(words)
            elif kind == "fault":
                self.faults.append(parse_fault(*words))
            else:
                assert kind in ("", "#"), line

    def parts_of(self, node, changes):
        parts = {name: dict(settings) for name, settings in self.parts.items()}
        for nodes, target, settings in [*self.changes, *changes]:
            if fnmatch.fnmatch(node, nodes):
                for name in [name for name in parts if parts[name]["kind"] == target] or [target]:
                    parts.setdefault(name, {"kind": "npu"}).update(settings)
        return parts

    def start(self, lab, directory, changes=()):
        """Returns the lab, and the variables that commands on its first node need."""
        cluster = lab(self.scenario, visible=[directory])
        (directory / "memory").write_text("MemAvailable: 12000000 kB\n")
        variables = {}
        for node in cluster.nodes:
            parts = self.parts_of(node, changes)
            shell = "".join(part["shell"] + "; " for part in parts.values() if "shell" in part)
            Sysfs(directory / node, parts, json.loads(cluster.on(node, shell + "ip -j address")))
            variables[node] = f"{PRELOAD} STAND_IN='{stand_in_text(parts)} shared={directory}'"
            (directory / f"{node}.bashrc").write_text(f"export {variables[node]}\n")
            cluster.on(node, f"cat {directory}/{node}.bashrc >> ~/.bashrc; mount --bind {directory}/{node} /sys; "
                             f"mount --bind {directory}/memory /proc/meminfo")
        path = ":".join(str(STAND_INS / name) for name in self.libraries)
        return cluster, f"{variables[cluster.nodes[0]]} LD_LIBRARY_PATH={path} PATH={path}:$PATH"


def stand_in_text(parts):
    words = [f"gpus={sum(part['kind'] == 'gpu' for part in parts.values())}"]
    for name, part in parts.items():
        prefix = "" if name == "node" else name + "_"
        words += [f"{prefix}{key}={value.replace(' ', '+')}" for key, value in part.items() if key not in OF_SYSFS]
    return " ".join(words)


class Sysfs:
    """Writes what Linux would show of those parts, and of the node's real interfaces."""

    def __init__(self, root, parts, interfaces):
        self.root, self.node = Path(root), parts["node"]
        self.interfaces = {each["ifname"]: each for each in interfaces}
        for name, interface in self.interfaces.items():
            self.write(f"class/net/{name}", ifindex=interface["ifindex"])
        gpus = [part for part in parts.values() if part["kind"] == "gpu"]
        for number, gpu in enumerate(gpus):
            self.add_gpu(number, gpu, len(gpus))
        for name, part in parts.items():
            if part["kind"] == "card":
                self.add_card(name, part)

    def write(self, directory, **files):
        for name, content in files.items():
            path = self.root / directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")

    def link(self, name, target):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).symlink_to(f"/sys/{target}")

    def add_pci_device(self, part, driver):
        bus = part["bus"]
        if "switch" in part:
            domain = f"{0xe0 + int(part['switch']):04x}"
            slot = f"devices/pci{domain}:00/{domain}:00:01.0/{domain}:01:00.0/{domain}:02:{bus[5:7]}.0"
        else:
            slot = f"devices/pci{bus[:7]}/{bus[:7]}:01.0"
        lanes, speed = part.get("lanes", 16), part.get("gigatransfers", 32)
        for directory in slot, f"{slot}/{bus}":
            self.write(directory, max_link_width=lanes, max_link_speed=f"{speed} GT/s PCIe",
                       current_link_width=part.get("trained_lanes", lanes),
                       current_link_speed=f"{part.get('trained_gigatransfers', speed)} GT/s PCIe")
        device = f"{slot}/{bus}"
        self.write(device, **{"class": "0x020000" if part["kind"] == "card" else "0x030200"})
        self.link(f"bus/pci/devices/{bus}", device)
        self.link(f"bus/pci/drivers/{driver}/{bus}", device)
        self.link(f"{device}/driver", f"bus/pci/drivers/{driver}")
        return device

    def add_gpu(self, number, gpu, count):
        if self.node.get("vendor") != "amd":
            self.add_pci_device(gpu, "nvidia")
            return
        device = self.add_pci_device(gpu, "amdgpu")
        held = 150 << 30 if "holder" in gpu else 0
        self.write(device, mem_info_vram_used=held + (280 << 20))
        self.write(f"{device}/ras", umc_err_count=f"ue: {gpu.get('ecc', 0)}\nce: 7")
        nodes = "class/kfd/kfd/topology/nodes"
        self.write(f"{nodes}/0", gpu_id=0, properties="cpu_cores_count 96\nsimd_count 0")
        location = int(gpu["bus"][5:7], 16) << 8
        self.write(f"{nodes}/{number + 1}", gpu_id=40000 + number,
                   properties=f"simd_count 1216\ngfx_target_version 90402\nlocation_id {location}\ndomain 0")
        self.write(f"{nodes}/{number + 1}/io_links/0", properties="type 2\nnode_to 0\nmax_bandwidth 64000")
        for link in range(int(gpu.get("links", count - 1))):
            self.write(f"{nodes}/{number + 1}/io_links/{link + 1}", properties="type 11\nmax_bandwidth 64000")
        if held:
            self.write(f"class/kfd/kfd/proc/{gpu['holder']}", **{f"vram_{40000 + number}": held})

    def add_card(self, name, card):
        device = self.add_pci_device(card, card.get("driver", "mlx5_core"))
        self.link(f"class/infiniband/{name}/device", device)
        port = f"class/infiniband/{name}/ports/1"
        self.write(port, state="1: DOWN" if card.get("state") == "DOWN" else "4: ACTIVE", link_layer=card["layer"],
                   rate=f"{card['gbps']} Gb/sec", **dict.fromkeys(COUNTERS[card["layer"]], 0))
        if "interface" not in card:
            return
        interface = card["interface"]
        self.write(f"class/net/{interface}", speed=int(card["gbps"]) * 1000, pauses=0)
        self.write(f"{device}/net/{interface}", dev_port=0)
        self.link(f"class/net/{interface}/device", device)
        # Each address has an entry for either version of RoCE, and the link-local one comes first.
        addresses = [each["local"] for each in self.interfaces[interface]["addr_info"] if each["family"] == "inet"]
        gids = [ipaddress.ip_address(each) for each in ("fe80::1", *(f"::ffff:{each}" for each in addresses))]
        for index in range(2 * len(gids)):
            digits = f"{int(gids[index // 2]):032x}"
            self.write(port, **{f"gids/{index}": ":".join(digits[at:at + 4] for at in range(0, 32, 4)),
                                f"gid_attrs/types/{index}": ["IB/RoCE v1", "RoCE v2"][index % 2],
                                f"gid_attrs/ndevs/{index}": interface})


SERVERS = {path.stem: Server(path.stem) for path in sorted((ROOT / "tests/servers").glob("*.server"))}
