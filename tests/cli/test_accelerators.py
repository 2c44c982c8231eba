"""GPUs and NPUs that we can't get, and their faults, through the stand-ins of tests/stand_ins."""

import pytest
from harness import BUILD, ROOT

STAND_INS = BUILD / "stand_ins"


def check(lab, libraries, odd, usual="", arguments="", env=""):
    """Three nodes, of which the second is the odd one."""
    cluster = lab("switch:3")
    path = ":".join(str(STAND_INS / name) for name in libraries)
    cluster.on("node2", f"echo 'export STAND_IN=\"{usual} {odd}\"' >> ~/.bashrc")
    cluster.on("node3", f"echo 'export STAND_IN=\"{usual}\"' >> ~/.bashrc")
    report = cluster.check(f"$LAB_NODES {arguments}",
                           f"{env} STAND_IN='{usual}' LD_LIBRARY_PATH={path} PATH={path}:$PATH")
    cluster.assert_nothing_left()
    return report


@pytest.mark.parametrize("odd, cause", [
    ("init=803", "driver-mismatch"), ("nvml=18", "driver-mismatch"), ("init=802", "fabric-manager"),
    ("context=46", "gpu-busy"), ("mode=2 context=46", "gpu-busy"), ("free_mib=100 context=2", "gpu-out-of-memory"),
    ("ecc=2", "gpu-fault"), ("lost=1", "gpu-fault"), ("slowdown=64", "gpu-throttled"), ("lossy_peers=1", "p2p-broken"),
    ("driver=575", "nodes-differ"), ("gpus=1", "nodes-differ"),
])
def test_a_faulty_gpu(lab, odd, cause):
    report = check(lab, ["cuda"], odd, "gpus=2 total_mib=2048 free_mib=2000", "--mpirun none")
    assert report.faults == [(cause, ["node2"])]


def test_a_gpu_whose_job_cannot_be_seen_is_not_free(alone):
    environment = f"STAND_IN='free_mib=30000' LD_LIBRARY_PATH={STAND_INS}/cuda"
    report = alone(f"{environment} allclear check --json").report
    assert [cause for cause, _ in report.faults] == ["gpu-busy"]
    assert "nccl" not in [each["engine"] for each in report["measurements"]]
    assert alone(f"{environment} allclear check --json --use-busy-gpus").report["measurements"][0]["engine"] == "nccl"


@pytest.mark.parametrize("flags, ranks", [("-g 1", 4), ("-g 1 -p 0", 4), ("-p 1", 4), ("-g 2", 2),
                                          ("--per-node 1", 1)])
def test_the_flags_of_nccl_tests_leave_no_gpu_out(alone, flags, ranks):
    outcome = alone(f"STAND_IN=gpus=4 LD_LIBRARY_PATH={STAND_INS}/cuda allclear bench all_reduce -b 4K -e 4K -n 1 "
                    f"{flags} --json")
    assert outcome.report["measurements"][0]["ranks"] == ranks


def test_a_setting_is_offered_for_broken_peer_copies_after_it_has_worked(alone):
    report = alone(f"STAND_IN='gpus=2 lossy_peers=1' LD_LIBRARY_PATH={STAND_INS}/cuda allclear check --json").report
    finding = report["findings"][0]
    assert (report["verdict"], finding["cause"], finding["confidence"]) == ("broken", "p2p-broken", "proved")
    assert finding["fix"][0] == "export NCCL_P2P_DISABLE=1"


def test_an_mpi_that_cannot_take_device_pointers_is_a_note(lab, mpi):
    cluster = lab("healthy", visible=mpi.visible)
    report = cluster.check(f"$LAB_NODES --mpirun {mpi.launcher}", f"LD_LIBRARY_PATH={STAND_INS}/cuda")
    (finding,) = [each for each in report["findings"] if each["cause"] == "mpi-not-cuda-aware"]
    assert (report["verdict"], finding["severity"], finding["confidence"]) == ("clear", "note", "proved"), report
    assert "libmpi" in finding["evidence"][2]
    cluster.assert_nothing_left()


@pytest.mark.parametrize("hardware, cause, cure", [
    ("vmm=0", "gpu-no-vmm", False), ("vmm=0 heeds_variable=1", "gpu-no-vmm", True),
    ("sm=61", "gpu-arch-unsupported", False),
])
def test_nvshmems_failures(here, hardware, cause, cure):
    report = here(f"STAND_IN='{hardware}' LD_LIBRARY_PATH={STAND_INS}/cuda:{STAND_INS}/nvshmem "
                  "allclear check --engine nvshmem --mpirun none --json").report
    assert (report["verdict"], [each for each, _ in report.faults]) == ("broken", [cause])
    assert any("NVSHMEM_DISABLE_CUDA_VMM" in fix for fix in report["findings"][0]["fix"]) == cure


def test_hccl_decides_on_ascend(lab):
    report = check(lab, ["ascend"], "", arguments="--mpirun none")
    proof = report["measurements"][0]
    assert (report["verdict"], proof["engine"], proof["ranks"], proof["wrong"]) == ("clear", "hccl", 6, 0)


@pytest.mark.parametrize("collective", ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce",
                                        "alltoall", "sendrecv"])
def test_every_collective_of_hccl(here, collective):
    path = STAND_INS / "ascend"
    # Its rendezvous has a fixed port, so it gets a network of its own.
    outcome = here(f"STAND_IN=npus=3 LD_LIBRARY_PATH={path} PATH={path}:$PATH unshare --map-root-user --net sh -c "
                   f"'ip link set lo up; allclear bench {collective}_test -b 12K -e 12K -n 1 -r 2 --json'")
    figures = outcome.report["measurements"]
    assert [(each["engine"], each["ranks"]) for each in figures] == [("hccl", 3)] * 2, outcome
    assert [each["wrong"] for each in figures] == [0, None if collective in ("alltoall", "sendrecv") else 0]


def test_a_job_gets_a_rank_for_each_npu(here):
    path = STAND_INS / "ascend"
    outcome = here(f"STAND_IN=npus=3 LD_LIBRARY_PATH={path} PATH={path}:$PATH "
                   "allclear run --per-node gpu -- printenv LOCAL_RANK")
    assert (outcome.status, sorted(outcome.out.split())) == (0, ["0", "1", "2"]), outcome


@pytest.mark.parametrize("odd, verdict, cause", [
    ("tls=1", "broken", "hccl-tls-mismatch"), ("link=0", "broken", "link-down"), ("ping=0", "broken", "hccl-link"),
    ("health=Critical", "usable", "npu-fault"), ("driver=1", "usable", "hccl-version-mismatch"),
    ("holder=4711", "usable", "gpu-busy"), ("npus=0", "broken", "gpu-not-visible"),
])
def test_a_faulty_npu(lab, odd, verdict, cause):
    report = check(lab, ["ascend"], odd, usual="npus=1" if "holder" not in odd else "", arguments="--mpirun none")
    assert (report["verdict"], [each for each, _ in report.faults]) == (verdict, [cause]), report
    assert "node2" in report.faults[0][1]
    if odd == "tls=1":
        assert "its plog has [ERROR] HCCL(1,allclear): get socket" in " ".join(report["findings"][0]["evidence"])


@pytest.mark.parametrize("table, faults", [
    ("rank-table.json", []), ("rank-table-super-pod.json", []), ("rank-table-broken.json", ["hccl-ranktable"])])
def test_a_rank_table(lab, table, faults):
    report = check(lab, ["ascend"], "", arguments="--engine gloo --mpirun none",
                   env=f"RANK_TABLE_FILE={ROOT}/tests/samples/{table}")
    assert [each for each, _ in report.faults] == faults
    for words in ["server_count is 3", "rank_id 2 occurs twice", "-.-.-.-"] if faults else []:
        assert words in " ".join(report["findings"][0]["evidence"])
