"""Builds the lab, and runs the command in it."""

# The processes, each indented under its parent:
#
#   lab                    leaves the machine's network; directs set-up; waits for COMMAND
#     init of "switch"     owns the bridges; dies with lab, and the kernel then ends the rest
#       init of each node  parent of that node's sshd and orphans
#
# An init runs whatever is asked of it over its Unix socket. Set-up, COMMAND and lab-on all go
# that way, because no process can enter the PID namespace of a sibling.

import contextlib
import os
import pwd
import select
import shutil
import signal
import socket
import sys
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import lab_on
from lab_on import Job, LabError
from namespaces.cluster import Cluster, Node, SWITCH, Switch
from namespaces.init import serve
from namespaces.scripts import (
    HOME, LAB_DIR, SSHD_CONFIG, SYSTEM_PATH, hosts_file, node_script, shared_etc_files, sshd_script, switch_script,
)
from namespaces.syscalls import (
    CLONE_NEWIPC, CLONE_NEWNET, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, CLONE_NEWUTS, IFA_F_TENTATIVE,
    MS_NOSUID_NODEV_NOEXEC, MS_PRIVATE, MS_REC, PR_SET_PDEATHSIG, apply_sysctls, bind, cover, fork, hide, libc,
    mount, rename_process,
)

IPV6_MIN_MTU = 1280
SETUP_SECONDS = 120
READY_SECONDS = 20

PRIVATE_DIRS = ("/tmp", "/var/tmp", "/var/log", "/dev/shm", HOME)

# A new network namespace inherits some of the machine's values, so those are spelt out.
SYSCTLS = (
    "net.ipv4.ip_forward=0",
    "net.ipv4.ip_unprivileged_port_start=22",  # for an sshd that isn't root
    "net.ipv4.conf.*.rp_filter=2",
    "net.ipv4.conf.*.arp_ignore=0",
    "net.ipv4.conf.*.arp_announce=0",
    "net.ipv4.conf.*.arp_filter=0",
    "net.ipv6.conf.*.accept_dad=0",
    "net.ipv6.conf.*.router_solicitations=0",
)


def needs_static_arp(cluster: Cluster) -> bool:
    """All namespaces share the machine's neighbour table, where only permanent entries are free."""
    room = 512
    with contextlib.suppress(OSError):
        room = int(Path("/proc/sys/net/ipv4/neigh/default/gc_thresh2").read_text())
    return sum(len(switch.ports) ** 2 for switch in cluster.switches.values()) > room


def leave_machine(as_user: bool) -> str:
    """Moves this process into the lab's outer namespaces. Returns the login name."""
    flags = CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWPID
    uid, gid = os.getuid(), os.getgid()
    if uid == 0 and not as_user:
        with contextlib.suppress(PermissionError):
            libc("unshare", flags)
            return "root"
    name = "user"
    with contextlib.suppress(KeyError):
        name = pwd.getpwuid(uid).pw_name if uid else name
    try:
        libc("unshare", flags | CLONE_NEWUSER)
        # Never 0 inside: an sshd that believes it is root needs more ids than the one we have.
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{uid or 1000} {uid} 1")
        Path("/proc/self/gid_map").write_text(f"{gid or 1000} {gid} 1")
    except OSError as error:
        raise LabError(f"needs root, or permission for user namespaces ({error})") from None
    return name


def prepare_lab_dir(cluster: Cluster, user: str, keep: Sequence[str]) -> None:
    source = Path(lab_on.__file__).read_text()
    libc("mount", None, "/", None, MS_REC | MS_PRIVATE, None)
    cover({"/run": "tmpfs"}, keep)
    for name in ("bin", "etc/ssh", SWITCH, *(node.name for node in cluster.nodes)):
        (LAB_DIR / name).mkdir(parents=True)
    os.mkdir(HOME)
    os.mkdir("/run/sshd", 0o755)

    client = LAB_DIR / "bin/lab-on"
    client.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{source}")
    client.chmod(0o755)

    (LAB_DIR / "etc/ssh/sshd_config").write_text(SSHD_CONFIG)
    bind(LAB_DIR / "etc/ssh", "/etc/ssh")
    replace_files(LAB_DIR / "etc", {f"/etc/{k}": v for k, v in shared_etc_files(user).items()})


def replace_files(store: Path, contents: dict[str, str]) -> None:
    for target, text in contents.items():
        if os.path.exists(target):
            copy = store / os.path.basename(target)
            copy.write_text(text)
            bind(copy, target)


def listen(place: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(LAB_DIR / place / "control"))
    listener.listen(128)
    return listener


def switch_init(cluster: Cluster, keep: Sequence[str], listener: socket.socket) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.chdir("/")
    with open(os.devnull, "r+") as null:
        os.dup2(null.fileno(), 0)
        os.dup2(null.fileno(), 1)
    mount("proc", "/proc", MS_NOSUID_NODEV_NOEXEC)
    cover({"/sys": "sysfs"}, ["/sys/fs/cgroup"])
    rename_process("init")
    apply_sysctls([*SYSCTLS, "net.ipv6.conf.*.disable_ipv6=1"])
    (LAB_DIR / SWITCH / "proc").symlink_to("/proc/1")

    def start(node: Node) -> None:
        def body() -> NoReturn:
            listener.close()
            own_namespace.close()
            node_init(cluster, node, keep, node_listener)

        with listen(node.name) as node_listener, open("/proc/self/ns/pid") as own_namespace:
            libc("unshare", CLONE_NEWPID)
            (LAB_DIR / node.name / "proc").symlink_to(f"/proc/{fork(body)}")
            libc("setns", own_namespace.fileno(), CLONE_NEWPID)

    for node in cluster.nodes:
        start(node)
    serve(listener)


def node_init(
    cluster: Cluster, node: Node, keep: Sequence[str], listener: socket.socket
) -> NoReturn:
    libc("unshare", CLONE_NEWNET | CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC)
    socket.sethostname(node.name)
    mount("proc", "/proc", MS_NOSUID_NODEV_NOEXEC)
    cover({"/sys": "sysfs", **dict.fromkeys(PRIVATE_DIRS, "tmpfs")}, [*keep, "/sys/fs/cgroup"])
    os.chmod(HOME, 0o755)
    apply_sysctls([*SYSCTLS, f"net.ipv4.ping_group_range={os.getgid()} {os.getgid()}"])
    identity = {
        "/etc/hosts": hosts_file(cluster, node),
        "/etc/hostname": f"{node.name}\n",
        "/etc/machine-id": f"{uuid.uuid4().hex}\n",
        "/proc/sys/kernel/random/boot_id": f"{uuid.uuid4()}\n",
    }
    replace_files(LAB_DIR / node.name, identity)
    hide(node.hidden, LAB_DIR / node.name / "hidden")
    serve(listener)


def run_scripts(
    scripts: dict[str, str], env: dict[str, str], cwd: str = "/", *, privileged: bool = True
) -> None:
    """Runs a shell script in each place, all at once, and waits for them."""
    jobs = []
    with open(os.devnull) as null:
        for place, script in scripts.items():
            path = LAB_DIR / place / "step.sh"
            path.unlink(missing_ok=True)
            path.write_text(script)
            argv, streams = ["/bin/sh", "-e", str(path)], (null.fileno(), 2, 2)
            jobs.append(Job(place, argv, env, cwd=cwd, streams=streams, privileged=privileged))
    for job in jobs:
        if job.wait(SETUP_SECONDS) != 0:
            raise LabError(f"set-up failed on {job.place}: {scripts[job.place][:200]}")


def seen_from(place: str, path: str) -> Path:
    return LAB_DIR / place / "proc" / f"root{path}"


def install_keys(cluster: Cluster) -> None:
    key = (LAB_DIR / "etc/id_ed25519").read_text()
    files = {
        "id_ed25519": key,
        "authorized_keys": (LAB_DIR / "etc/id_ed25519.pub").read_text(),
        "known_hosts": "* " + (LAB_DIR / "etc/ssh/ssh_host_ed25519_key.pub").read_text(),
    }
    for node in cluster.nodes:
        directory = seen_from(node.name, f"{HOME}/.ssh")
        directory.mkdir(0o700)
        for name, text in files.items():
            (directory / name).touch(0o600)
            (directory / name).write_text(text)


def is_ready(node: Node) -> bool:
    def running(place: str, device: str) -> bool:
        return seen_from(place, f"/sys/class/net/{device}/operstate").read_text() == "up\n"

    cabled = [port for port in node.ports.values() if port.peer is not None]
    if not all(running(node.name, port.name) for port in cabled):
        return False
    if not all(running(SWITCH, port.far_end) for port in cabled if isinstance(port.peer, Switch)):
        return False
    table = LAB_DIR / node.name / "proc/net/if_inet6"
    if table.exists():
        rows = [line.split() for line in table.read_text().splitlines()]
        usable = {row[5] for row in rows if not int(row[4], 16) & IFA_F_TENTATIVE}
        if rows and not usable >= {port.name for port in cabled if port.mtu >= IPV6_MIN_MTU}:
            return False
    return "Server listening" in (LAB_DIR / node.name / "sshd.log").read_text()


def set_up(cluster: Cluster, env: dict[str, str], cwd: str, static_arp: bool) -> None:
    system = {"PATH": SYSTEM_PATH}
    keygen = "".join(
        f"ssh-keygen -q -t ed25519 -N '' -C lab -f {LAB_DIR}/etc/{key}\n"
        for key in ("id_ed25519", "ssh/ssh_host_ed25519_key")
    )
    run_scripts({SWITCH: keygen}, system)
    run_scripts({node.name: sshd_script(node) for node in cluster.nodes}, system, privileged=False)
    install_keys(cluster)
    run_scripts({SWITCH: switch_script(cluster)}, system)
    run_scripts(
        {node.name: node_script(cluster, node, static_arp) for node in cluster.nodes}, system
    )

    deadline = time.monotonic() + READY_SECONDS
    for node in cluster.nodes:
        while not is_ready(node):
            if time.monotonic() > deadline:
                log = (LAB_DIR / node.name / "sshd.log").read_text()
                raise LabError(f"the links or the sshd of {node.name} didn't come up\n{log}")
            time.sleep(0.01)
    for places, command in cluster.commands:
        run_scripts(dict.fromkeys(places, command), env, cwd)


def command_environment(cluster: Cluster) -> dict[str, str]:
    env = dict(os.environ)
    for name in ("SSH_AUTH_SOCK", "TMPDIR", *(name for name in env if name.startswith("XDG_"))):
        env.pop(name, None)  # they lead to the machine's own directories
    path = env.get("PATH", SYSTEM_PATH).split(":")
    path += [directory for directory in SYSTEM_PATH.split(":") if directory not in path]
    user = pwd.getpwuid(os.getuid()).pw_name
    env.update(HOME=HOME, USER=user, LOGNAME=user, PATH=":".join([f"{LAB_DIR}/bin", *path]))
    env["LAB_DIR"] = str(LAB_DIR)
    env["LAB_NODES"] = " ".join(node.host_argument for node in cluster.nodes)
    if os.getuid() == 0:
        env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    return env


def run_lab(cluster: Cluster, command: list[str], as_user: bool) -> int:
    for tool in ("ip", "tc", "nft", "sshd", "ssh-keygen"):
        if shutil.which(tool, path=SYSTEM_PATH) is None:
            raise LabError(f"{tool} is missing; install iproute2, nftables and openssh-server")
    cwd = os.getcwd()
    keep = [cwd, *map(os.path.realpath, filter(None, os.environ.get("LAB_BIND", "").split(":")))]
    for directory in keep:
        if not os.path.isdir(directory):
            raise LabError(f"LAB_BIND: {directory} is no directory")

    static_arp = needs_static_arp(cluster)
    prepare_lab_dir(cluster, leave_machine(as_user), keep)
    env = command_environment(cluster)
    orphaned, alive = os.pipe()

    def body() -> None:
        libc("prctl", PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
        os.close(alive)
        if not select.select([orphaned], [], [], 0)[0]:  # the parent may have died already
            switch_init(cluster, keep, listener)

    with listen(SWITCH) as listener:
        init = fork(body)
    try:
        set_up(cluster, env, cwd, static_arp)
        first = cluster.nodes[0].name
        job = Job(first, command, env, cwd=cwd, privileged=False, on_terminal=os.isatty(0))
        return job.follow()
    finally:
        os.kill(init, signal.SIGKILL)
        os.waitpid(init, 0)
