"""A small container image, made of this machine's own programs, in the format of `docker save`."""

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from harness import BUILD

IMAGE = "localhost/lab:1"
PROGRAMS = "sh bash cat chmod env head id ln ls mkdir mv printenv readlink rm rmdir sleep stat timeout touch uname wc"
REST_OF_GLIBC = "libdl.so.2 libm.so.6 libpthread.so.0 libresolv.so.2 librt.so.1 libutil.so.1"
# As NVIDIA's images do for CUDA's forward compatibility.
START_UP = "echo banner; [[ -d /tmp ]] && export LD_LIBRARY_PATH=/usr/local/cuda/compat/lib\n"


def add_file(archive, name, content, mode=0o755, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode, entry.type = len(content), mode, kind
    archive.addfile(entry, io.BytesIO(content))


def make_layer():
    programs = {f"/bin/{name}": shutil.which(name) for name in PROGRAMS.split()}
    listing = subprocess.check_output(["ldd", *programs.values(), BUILD / "gloo/allclear-gloo.so"], text=True)
    libraries = {path: path for path in re.findall(r"\s(/(?:usr/)?lib\S+) \(", listing)}
    glibc = next(Path(path).parent for path in libraries if path.endswith("/libc.so.6"))
    libraries |= {str(glibc / name): glibc / name for name in REST_OF_GLIBC.split()}
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        add_file(archive, "tmp", b"", 0o1777, tarfile.DIRTYPE)
        add_file(archive, "root", b"", 0o700, tarfile.DIRTYPE)
        add_file(archive, "etc/passwd", b"root:x:0:0::/root:/bin/sh\n")
        add_file(archive, "etc/start-up", START_UP.encode())
        for inside, outside in {**programs, **libraries}.items():
            add_file(archive, inside[1:], Path(outside).read_bytes())
    return layer.getvalue()


def save_image(path):
    layer = make_layer()
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    config = {"architecture": architecture, "os": "linux",
              "config": {"Cmd": ["/bin/sleep", "1d"], "Env": ["PATH=/bin", "BASH_ENV=/etc/start-up"]},
              "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    with tarfile.open(path, "w") as archive:
        add_file(archive, "layer.tar", layer)
        add_file(archive, "config.json", json.dumps(config).encode())
        add_file(archive, "manifest.json", json.dumps(manifest).encode())
    return path
