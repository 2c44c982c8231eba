"""Real launchers make one job of all nodes: PyTorch's, and the MPIs of other makers."""

import pytest
from harness import BUILD, MIB, ROOT

TRAIN = ROOT / "tests/programs/train.py"


def ranks_in(out):
    return sorted(line for line in out.splitlines() if line.startswith("rank "))


@pytest.mark.parametrize("command, ranks", [
    (f"torchrun --nproc-per-node 2 {TRAIN}", 4),
    (f"python -m torch.distributed.run --rdzv-backend c10d {TRAIN}", 2),
    (f"sh -c 'torchrun {TRAIN}'", 2),
    (f"accelerate launch --multi_gpu {TRAIN}", 2),
], ids=["torchrun", "c10d", "in-a-script", "accelerate"])
def test_one_training_on_all_nodes(lab, pytorch, command, ranks):
    cluster = lab("crossed", visible=[pytorch])
    out = cluster.sh(f"PATH={pytorch}/bin:$PATH allclear run $LAB_NODES -- {command}")
    assert ranks_in(out) == [f"rank {rank} of {ranks}" for rank in range(ranks)]


def test_a_launcher_that_would_split_the_job_is_refused(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    outcome = cluster.run(f"allclear run $LAB_NODES -- {pytorch}/bin/torchrun --standalone {TRAIN}")
    assert (outcome.status, outcome.out) == (2, "") and "--standalone" in outcome.err


def test_check_run_and_the_mpirun_line(lab, other_mpi):
    cluster = lab("crossed", visible=other_mpi.visible)
    prefix = other_mpi.visible[0]
    # What `conda activate` sets for Intel's.
    activate = f"export PATH={prefix}/bin:$PATH"
    if other_mpi.title == "Intel MPI":
        activate += f" I_MPI_ROOT={prefix} FI_PROVIDER_PATH={prefix}/lib LD_LIBRARY_PATH={prefix}/lib"
    report = cluster.check(env=activate + ";")
    proof = report["measurements"][0]
    # Intel's runtime has no compiler wrapper, so the one on PATH is Open MPI's.
    assert [cause for cause, _ in report.faults] == (["mpi-mismatch"] if other_mpi.title == "Intel MPI" else [])
    assert (proof["network"], proof["wrong"]) == ("fabric", 0)
    assert proof["library"].startswith(other_mpi.title)

    gathered = [f"rank {rank} of 2: 0 wrong" for rank in (0, 1)]
    assert ranks_in(cluster.sh(f"{activate}; allclear run $LAB_NODES --mpi -- {other_mpi.all_gather}")) == gathered
    pasted = f"""eval "$(allclear env $LAB_NODES --node node1)"
        eval "$(allclear env $LAB_NODES --format mpirun) {other_mpi.all_gather}" """
    assert ranks_in(cluster.sh(f"{activate}; {pasted}")) == gathered
    assert cluster.sent("node2", "enP7s7") < 2 * MIB


def test_a_launcher_that_must_be_called_by_its_name(lab, open_mpi):
    """HPC-X's mpirun is a link to a script, which runs .bin/NAME."""
    cluster = lab("healthy")
    for node in cluster.nodes:
        cluster.on(node, f"""mkdir -p ~/hpcx/bin/.bin; cd ~/hpcx/bin; ln -s {open_mpi.launcher} .bin/mpirun
            printf '%s\\n' '#!/bin/sh' 'exec $(readlink -f "${{0%/*}}/.bin/${{0##*/}}") "$@"' > env.sh
            chmod +x env.sh; ln -s env.sh mpirun; ln -s env.sh mpicc""")
    report = cluster.check(env="PATH=~/hpcx/bin:$PATH")
    assert report["measurements"][0]["library"].startswith("Open MPI")
    assert (report["verdict"], report.faults) == ("clear", [])


IPV6 = "".join(f"\non node{n} ip address add fd00:1::{n}/64 dev enP7s7 nodad; "
               f"ip address add fd00:2::{n}/64 dev enp1s0f1np1 nodad" for n in (1, 2))


@pytest.mark.parametrize("scenario", ["use healthy" + IPV6, "use unaddressed" + IPV6], ids=["ipv4", "ipv6"])
def test_hosts_named_by_ipv6_addresses(lab, mpi, scenario):
    cluster = lab(scenario, visible=mpi.visible)
    hosts = f"fd00:1::1 fd00:1::2 --mpirun {mpi.launcher}"
    gathered = [f"rank {rank} of 2: 0 wrong" for rank in (0, 1)]
    assert ranks_in(cluster.sh(f"allclear run {hosts} --mpi -- {mpi.all_gather}")) == gathered
    assert ranks_in(cluster.sh(f'eval "$(allclear env {hosts} --format mpirun) {mpi.all_gather}"')) == gathered


def test_a_users_own_ignore_unknown(lab):
    cluster = lab("healthy")
    cluster.sh("printf 'IgnoreUnknown Foo\\nFoo bar\\n' | cat - ~/.ssh/config > ~/config; mv ~/config ~/.ssh/config")
    assert cluster.sh("allclear run node2 -- hostname") == "node2\n"


def test_a_program_that_links_the_distributions_mpi_beside_one_with_cuda(lab, open_mpi, open_mpi_5):
    """As on a Jetson: the user has built an MPI with CUDA, and compiled with the other."""
    cluster = lab("healthy", visible=open_mpi_5.visible)
    prefix = open_mpi_5.visible[0]
    for node in cluster.nodes:
        cluster.on(node, f"""cd; cc -shared -x c /dev/null -o libcudart.so.10
            mpicc.openmpi {ROOT}/tests/programs/all_gather.c -o job \
              -Wl,--no-as-needed,-rpath,$HOME -L. -l:libcudart.so.10""")
    report = cluster.check("$LAB_NODES --program ~/job --engine mpi",
                           env=f"PATH={prefix}/bin:$PATH LD_LIBRARY_PATH={BUILD}/stand_ins/cuda")
    finding = report["findings"][0]
    assert finding["cause"] == "mpi-not-cuda-aware" and "mpi-mismatch" not in dict(report.faults), report
    assert "host memory" in finding["fix"][0] and f"rebuild it with {prefix}/bin/mpicc" in finding["fix"][1]
