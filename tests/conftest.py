import fcntl
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Lab, clean_environment, run_here
from images import save_image
from repairs import start_broken


def pytest_collection_modifyitems(items):
    """Emulated machines go first, as they take longest. The 128 nodes go last, as they wait for all others."""
    emulated = ("test_rdma.py", "test_stacked_ports.py")
    items.sort(key=lambda item: item.path.name not in emulated and "yama" not in item.name)
    items.sort(key=lambda item: item.path.name == "test_scale.py")


@pytest.fixture(autouse=True)
def share_of_the_machine(request, tmp_path_factory):
    """The 128 nodes run alone: beside them, a Ray or an mpirun takes too long to start."""
    with open(tmp_path_factory.getbasetemp().parent / "machine.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if request.path.name == "test_scale.py" else fcntl.LOCK_SH)
        yield


@pytest.fixture
def lab():
    """lab(SCENARIO) starts one that ends with the test."""
    started = []

    def start(scenario, **options):
        started.append(Lab(scenario, **options))
        return started[-1]

    yield start
    for each in started:
        each.__exit__()


@pytest.fixture
def broken(lab):
    """broken(SCENARIO) starts a lab that fix may change."""
    return lambda scenario, **options: start_broken(lab, scenario, **options)


@pytest.fixture
def here(tmp_path):
    """Runs a script on this machine, in an empty directory."""
    return lambda script: run_here(script, cwd=tmp_path, env=clean_environment())


@pytest.fixture
def alone(here):
    """The same where no other process shows: a check of this machine would find the leftovers of other tests."""
    unshare = "unshare --map-current-user --pid --fork --kill-child --mount-proc"
    # The shell stays, as the namespace's init.
    return lambda script: here(f"{unshare} bash -c {shlex.quote(script + '; exit $?')}")


@dataclass
class Mpi:
    title: str
    launcher: str
    all_gather: Path
    visible: list


def installed(variable, part="."):
    """A directory that ./test.sh has set up."""
    prefix = Path(os.environ.get(variable, "/nonexistent"))
    if not (prefix / part).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{variable} names no installation")
    return prefix


CONDA_MPIS = {"openmpi5": ("Open MPI 5", "ALLCLEAR_OPEN_MPI_5"), "mpich3": ("MPICH 3.2.1", "ALLCLEAR_MPICH_3"),
              "intel": ("Intel MPI", "ALLCLEAR_INTEL_MPI"), "mvapich": ("MVAPICH", "ALLCLEAR_MVAPICH")}


def build_mpi(name):
    visible = []
    if name in CONDA_MPIS:
        title, variable = CONDA_MPIS[name]
        prefix = installed(variable, "bin/mpirun")
        # Intel's runtime comes without headers, and has MPICH's ABI.
        headers = installed("ALLCLEAR_MPICH_3") if name == "intel" else prefix
        launcher, visible = prefix / "bin/mpirun", [prefix]
        compiler = ["cc", f"-I{headers}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
    else:
        title, suffix = {"openmpi4": ("Open MPI 4", "openmpi"), "mpich": ("MPICH", "mpich")}[name]
        launcher, compiler = shutil.which(f"mpirun.{suffix}"), [f"mpicc.{suffix}"]
    program = BUILD / "programs" / os.environ.get("PYTEST_XDIST_WORKER", "") / f"all_gather.{name}"
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([compiler[0], ROOT / "tests/programs/all_gather.c", "-o", program, *compiler[1:]], check=True)
    return Mpi(title, launcher, program, visible)


@pytest.fixture(scope="session", params=["openmpi4", "openmpi5", "mpich"])
def mpi(request):
    return build_mpi(request.param)


@pytest.fixture(scope="session", params=["mpich3", "intel", "mvapich"])
def other_mpi(request):
    return build_mpi(request.param)


@pytest.fixture(scope="session")
def open_mpi_5():
    return build_mpi("openmpi5")


@pytest.fixture(scope="session")
def pytorch():
    return installed("ALLCLEAR_PYTORCH", "bin/ray")


@pytest.fixture(scope="session")
def image_file(tmp_path_factory):
    return save_image(tmp_path_factory.mktemp("image") / "image.tar")


@pytest.fixture
def with_podman(lab, image_file):
    """A lab whose nodes each have a real Podman, with images.IMAGE."""
    if os.geteuid() != 0:
        pytest.skip("needs root")
    cluster = lab("healthy", visible=[image_file.parent])
    for node in cluster.nodes:
        cluster.sh(f"lab-on {node} {ROOT}/tests/lab/podman_node.sh {image_file}")
    return cluster


@pytest.fixture(scope="session")
def pythons():
    return installed("ALLCLEAR_PYTHONS", "py-spy")


@pytest.fixture
def with_services(broken):
    """A lab whose nodes have firewalld and NetworkManager, neither of them running yet."""
    tree = installed("ALLCLEAR_SERVICES")

    def start(scenario):
        cluster = broken(scenario, visible=[tree])
        for node in cluster.nodes:
            cluster.on(node, f"{ROOT}/tests/lab/graft {tree}")
        return cluster

    return start


@pytest.fixture(scope="session")
def open_mpi():
    return build_mpi("openmpi4")


@pytest.fixture(scope="session")
def mpich():
    return build_mpi("mpich")
