"""check --program examines the user's own executable before it is launched."""

import struct
import subprocess

import pytest
from harness import BUILD

CUDA = f"LD_LIBRARY_PATH={BUILD}/stand_ins/cuda"
CHECK = "allclear check --json --mpirun none --program"
WRAPPER = """#!/usr/bin/env bash
HERE=$( cd -- "$( dirname -- "$( readlink -f "${BASH_SOURCE[0]}" )" )" &> /dev/null && pwd )
SOLVER="$HERE/bin/xhpl"
if [[ -r "$HERE/env.sh" ]]; then source "$HERE/env.sh"; fi
case $1 in
  --other ) SOLVER=$2; export LD_LIBRARY_PATH=/nowhere ;;
esac
touch "$HERE/ran"
${BINDING} ${SOLVER} "$@"
"""


def compile_program(path, source="", *options):
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-x", "c", "-", "-x", "none", "-o", path, *options],
                   input=source + "\nint main() {}", text=True, check=True)


def fatbin(*entries):
    """C for a section with nvcc's headers. An entry is (is_ptx, architecture, PTX version)."""
    body = b"".join(struct.pack("<HHIQQHHIQQ16x", 1 if ptx else 2, 0x101, 64, 0, 0,
                                version % 10, version // 10, sm, 0, 0)
                    for ptx, sm, version in entries)
    data = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body
    return f'const unsigned char code[] __attribute__((section(".nv_fatbin"), used)) = {{{",".join(map(str, data))}}};'


@pytest.mark.parametrize("entries, hardware, causes", [
    ([(False, 80, 0)], "sm=86", []),
    ([(False, 80, 0)], "sm=90", ["gpu-arch-unsupported"]),
    ([(False, 80, 0), (True, 80, 90)], "sm=90", []),
    ([(True, 80, 90)], "sm=90 cuda=12040", ["driver-too-old"]),
])
def test_gpu_code(alone, tmp_path, entries, hardware, causes):
    compile_program(tmp_path / "job", fatbin(*entries))
    report = alone(f"STAND_IN='{hardware}' {CUDA} {CHECK} job").report
    assert ([cause for cause, _ in report.faults], report["verdict"]) == (causes, "broken" if causes else "clear")


@pytest.mark.parametrize("hardware, cause, words", [
    ("vmm=0", "gpu-no-vmm", "HPL_USE_NVSHMEM=0 HPL_FCT"), ("sm=61", "gpu-arch-unsupported", "No setting cures it"),
])
def test_hpls_wrapper_is_followed_and_not_run(alone, tmp_path, hardware, cause, words):
    compile_program(tmp_path / "lib/libsolver.so", 'const char* text = "nvshmem setup local heap failed";',
                    "-shared", "-fPIC")
    compile_program(tmp_path / "bin/xhpl",
                    fatbin((False, 90, 0)) + 'const char* text = "nvshmem setup local heap failed";',
                    "-Wl,--no-as-needed", f"-L{tmp_path}/lib", "-lsolver")
    (tmp_path / "env.sh").write_text('export LD_LIBRARY_PATH="$HERE/lib${LD_LIBRARY_PATH:+:${LD_LIBRARY_PATH}}"\n')
    (tmp_path / "hpl.sh").write_text(WRAPPER)
    report = alone(f"chmod +x hpl.sh; STAND_IN={hardware} {CUDA} {CHECK} ./hpl.sh").report
    assert [each for each, _ in report.faults] == [cause]
    fixes = " ".join(report["findings"][0]["fix"])
    assert words in fixes and "NVSHMEM_DISABLE_CUDA_VMM" not in fixes
    assert not (tmp_path / "ran").exists()

    report = alone(f"rm env.sh; {CUDA} {CHECK} ./hpl.sh").report
    assert report.faults[0][0] == "library-missing" and "libsolver.so" in report["findings"][0]["evidence"][0]


def test_a_program_or_its_library_is_missing_on_one_node(lab, open_mpi):
    cluster = lab("bare")
    cluster.sh("cp /bin/true /tmp/test-job")
    assert cluster.check("$LAB_NODES --program /tmp/test-job").faults == [("program-missing", ["node2"])]
    assert cluster.check(f"$LAB_NODES --program {open_mpi.all_gather}").faults[0] == ("library-missing", ["node2"])


def test_a_program_of_the_other_mpi(lab, open_mpi, mpich):
    cluster = lab("healthy")
    assert cluster.check(f"$LAB_NODES --program {open_mpi.all_gather}")["verdict"] == "clear"
    report = cluster.check(f"$LAB_NODES --program {mpich.all_gather}")
    assert report.faults == [("mpi-mismatch", ["node1", "node2"])]
    assert report["measurements"][0]["library"].startswith("MPICH")


def test_a_python_environments_libraries_come_first(alone, tmp_path):
    library = tmp_path / "venv/lib/python3.11/site-packages/nvidia/nvshmem/lib"
    alone(f"mkdir -p {library} venv/bin; ln -s /usr/bin/python3 venv/bin; cp {BUILD}/stand_ins/nvshmem/* {library}")
    report = alone(f"{CUDA} {CHECK} venv").report
    (found,) = [each for each in report["nodes"][0]["survey"]["libraries"] if each["name"] == "nvshmem"]
    assert (found["origin"], found["path"]) == ("program", f"{library}/libnvshmem_host.so.3")
    assert ("nvshmem", "sendrecv", 0) in [(each["engine"], each["collective"], each["wrong"])
                                          for each in report["measurements"]]
