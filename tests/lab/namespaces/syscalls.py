"""System calls that the standard library lacks."""

import ctypes
import glob
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from lab_on import LAB_FAILED, complain
from namespaces.cluster import sysctl_files

CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC = 0x0002_0000, 0x0400_0000, 0x0800_0000
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x1000_0000, 0x2000_0000, 0x4000_0000
MS_RDONLY, MS_BIND, MS_REC, MS_PRIVATE = 0x1, 0x1000, 0x4000, 0x4_0000
MS_NOSUID_NODEV_NOEXEC = 0xE
PR_SET_PDEATHSIG, PR_SET_NAME, PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE = 1, 15, 47, 2
CAPABILITY_VERSION_3 = 0x2008_0522
IFA_F_TENTATIVE = 0x40

LIBC = ctypes.CDLL(None, use_errno=True)


def libc(function: str, *arguments: object) -> None:
    def convert(value: object) -> object:
        if isinstance(value, int):
            return ctypes.c_ulong(value)
        return os.fsencode(value) if isinstance(value, (str, Path)) else value

    if getattr(LIBC, function)(*map(convert, arguments)) != 0:
        code = ctypes.get_errno()
        raise OSError(code, f"{function}{arguments}: {os.strerror(code)}")


def mount(kind: str, target: str | Path, flags: int = 0, options: str = "") -> None:
    libc("mount", kind, target, kind, flags, options)


def bind(source: str | Path, target: str | Path) -> None:
    libc("mount", source, target, None, MS_BIND | MS_REC, None)


def cover(mounts: dict[str, str], keep: Sequence[str]) -> None:
    """Mounts a new file system on each directory, leaving `keep` visible inside them."""
    buried = [path for path in keep if any(Path(path).is_relative_to(top) for top in mounts)]
    handles = {path: os.open(path, os.O_PATH) for path in sorted(buried) if os.path.isdir(path)}
    for top, kind in mounts.items():
        if os.path.isdir(top):
            mount(kind, top, 0 if kind == "tmpfs" else MS_NOSUID_NODEV_NOEXEC)
    for path, handle in handles.items():
        os.makedirs(path, exist_ok=True)
        bind(f"/proc/self/fd/{handle}", path)
        os.close(handle)


def hide(patterns: Sequence[str], scratch: Path) -> None:
    """Makes files vanish, by laying whiteouts over their directories (which turn read-only)."""
    matches = [Path(path) for pattern in patterns for path in glob.glob(pattern)]
    paths = {path.parent.resolve() / path.name for path in matches}
    paths = {path for path in paths if paths.isdisjoint(path.parents)}
    for path in paths:
        Path(f"{scratch}{path.parent}").mkdir(parents=True, exist_ok=True)
        os.mknod(f"{scratch}{path}", stat.S_IFCHR, 0)
    directories = {path.parent for path in paths}
    for top in directories:
        if directories.isdisjoint(top.parents):
            mount("overlay", top, MS_RDONLY, f"lowerdir={scratch}{top}:{top}")


def apply_sysctls(settings: Iterable[str]) -> None:
    for files, value in map(sysctl_files, settings):
        for path in glob.glob(files):
            Path(path).write_text(value)


def keep_capabilities_across_exec() -> None:
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    libc("capget", header, sets)
    sets[2], sets[5] = sets[1], sets[4]  # inheritable = permitted, in both halves
    libc("capset", header, sets)
    permitted = sets[1] | sets[4] << 32
    for capability in range(64):
        if permitted >> capability & 1:
            libc("prctl", PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0)


def rename_process(name: str) -> None:
    """Wipes the command line, so that a search for COMMAND on a node doesn't find its init."""
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    start, end = int(fields[45]), int(fields[46])
    ctypes.memmove(start, name.encode().ljust(end - start, b"\0"), end - start)
    libc("prctl", PR_SET_NAME, name, 0, 0, 0)


def fork(body: Callable[[], object]) -> int:
    pid = os.fork()
    if pid == 0:
        try:
            body()
        except Exception as error:
            complain(error)
        finally:
            os._exit(LAB_FAILED)
    return pid
