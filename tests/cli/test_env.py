"""env prints settings that work when pasted."""

import pytest
from harness import MIB, results_in

GATHERED = [f"rank {rank} of 2: 0 wrong" for rank in (0, 1)]


@pytest.mark.parametrize("scenario", ["crossed", "linklocal"])
def test_the_mpirun_line_works_when_pasted(lab, mpi, scenario):
    cluster = lab(scenario, visible=mpi.visible)
    line = cluster.sh(f"allclear env $LAB_NODES --format mpirun --mpirun {mpi.launcher}").strip()
    assert results_in(cluster.sh(f"{line} {mpi.all_gather}"), scenario) == GATHERED
    assert cluster.sent("node2", "enP7s7") < 2 * MIB


def test_the_mpirun_line_with_an_ssh_port_for_each_node(lab, open_mpi):
    cluster = lab("nodes a b:2201 c:2202\nswitch leaf */enp1s0f1np1 net=10.9.0.0/24")
    line = cluster.sh(f"allclear env $LAB_NODES --format mpirun -- {open_mpi.all_gather}")
    assert cluster.sh(line).count("of 3: 0 wrong") == 3


def test_one_nodes_settings_can_be_evaluated(lab):
    cluster = lab("crossed")
    values = cluster.sh("""eval "$(allclear env $LAB_NODES --node node2)"
        echo $GLOO_SOCKET_IFNAME $VLLM_HOST_IP $RAY_NODE_IP_ADDRESS $MASTER_ADDR $OMPI_MCA_btl_tcp_if_include""")
    assert values.split() == ["enp1s0f0np0,enP2p1s0f0np0", "192.168.100.2", "192.168.100.2", "192.168.100.1",
                              "192.168.100.0/24,192.168.101.0/24"]
    # No bandwidth trial: a timed stream would move hundreds of MiB.
    assert cluster.sent("node2", "enp1s0f0np0") < 32 * MIB


def test_the_script_for_all_nodes_is_right_on_each(lab):
    cluster = lab("crossed")
    script = cluster.sh("allclear env $LAB_NODES")
    assert cluster.on("node1", script + "echo $VLLM_HOST_IP") == "192.168.100.1\n"
    assert cluster.on("node2", script + "echo $VLLM_HOST_IP") == "192.168.100.2\n"


def test_one_value_serves_all_nodes_where_it_can_and_each_has_a_reason(lab):
    report = lab("crossed").run("allclear env $LAB_NODES --json").report
    for name in ("NCCL_SOCKET_IFNAME", "UCX_NET_DEVICES", "HCCL_SOCKET_IFNAME", "NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME"):
        assert report.env("node1")[name] == report.env("node2")[name]
    assert all(node["reasons"][name] for node in report["nodes"] for name in node["env"])
    assert report["measurements"] == []


# The login comes in by the fabric, and only the nodes' own names tell which network is management.
ROLES_BY_NAME = "use healthy\non * ip route del default"
SCENARIOS = ["healthy", "shared-wire", "switch:3", "bare", "linklocal", "linklocal-strict", "linklocal-firewall",
             "crossed", "docker0", "firewall", "mtu", "mtu-switch", "loopback-name", "unaddressed", "duplicate",
             "miscabled", "miscabled-mesh", "mesh3", "ring4", ROLES_BY_NAME]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda text: text.split()[-1])
def test_check_env_and_run_give_the_same_settings(lab, scenario):
    cluster = lab(scenario)
    hosts = "192.168.100.1 192.168.100.2" if scenario == ROLES_BY_NAME else "$LAB_NODES"
    proved = [node["env"] for node in cluster.check(hosts)["nodes"]]
    assert [node["env"] for node in cluster.run(f"allclear env {hosts} --json").report["nodes"]] == proved
    out = cluster.sh(f"allclear run {hosts} --tag -- env")
    for rank, settings in enumerate(proved):
        given = dict(line.split("] ", 1)[1].split("=", 1) for line in out.splitlines() if line.startswith(f"[{rank} "))
        assert settings.items() <= given.items()
        assert {name for name in given if name.startswith(("NCCL_", "UCX_", "GLOO_", "OMPI_MCA"))} <= set(settings)


def test_the_mpirun_line_tells_pytorch_where_to_meet(lab):
    cluster = lab("crossed")
    line = cluster.sh("allclear env $LAB_NODES --format mpirun -- printenv MASTER_ADDR")
    assert cluster.sh(line) == "192.168.100.1\n" * 2


def test_docker_and_file_formats(lab):
    cluster = lab("healthy")
    wanted = "NCCL_SOCKET_IFNAME==enp1s0f1np1,enP2p1s0f1np1"

    def lines(form):
        text = cluster.sh(f"allclear env $LAB_NODES --node node2 --format {form}")
        return [line for line in text.splitlines() if not line.startswith("#")]

    assert lines("nccl-conf") == [wanted]
    assert {wanted, "VLLM_HOST_IP=192.168.100.2"} <= set(lines("env-file"))
    words = cluster.sh(f"printf '%s\\n' {lines('docker')[0]}").splitlines()
    assert set(words[::2]) == {"-e"} and words[1::2] == lines("env-file")


def test_no_settings_for_a_part_of_the_cluster(lab):
    outcome = lab("healthy").run("allclear env node1 node2 nosuchnode")
    assert (outcome.status, outcome.out) == (1, "")
    assert "name-resolution" in outcome.err


@pytest.mark.parametrize("arguments, words", [
    ("--format yaml", "is none of shell"), ("--node elsewhere", "that is none of"), ("-- true", "--format mpirun"),
])
def test_wrong_usage(here, arguments, words):
    outcome = here(f"allclear env {arguments}")
    assert outcome.status == 2 and words in outcome.err
