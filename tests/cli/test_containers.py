"""--exec with real namespaces; --container and --image against a stand-in for the engines' command line."""

import pytest
from harness import ROOT

COMPLETE = "--network host --ipc host --gpus all --device /dev/infiniband --ulimit memlock=-1"
# A /dev of the node's own, with what the drivers would put there.
DEVICES = """mkdir ~/dev; mount --rbind /dev ~/dev; mount -t tmpfs tmpfs /dev; ln -s ~/dev/* /dev
             mkdir -p /dev/infiniband; touch /dev/infiniband/uverbs0 /dev/nvidia0 /dev/nvidiactl"""


def with_engine(cluster, engine="docker", options=COMPLETE, devices=False):
    """It hides the engines that this machine has."""
    for node in cluster.nodes:
        cluster.on(node, f"""mkdir ~/bin ~/containers ~/images; touch ~/images/train:1
            for each in $(type -ap docker podman); do mount --bind /dev/null $each; done
            ln -s {ROOT}/tests/stand_ins/docker.sh ~/bin/{engine}; echo {options} > ~/containers/job
            echo 'PATH=~/bin:$PATH' >> ~/.bashrc; {DEVICES if devices else ""}""")
    return cluster


def check(cluster, arguments):
    return cluster.check(f"$LAB_NODES {arguments}", env="PATH=~/bin:$PATH")


def test_exec_in_place_of_ssh(lab):
    cluster = lab("crossed")
    hosts = "node1 node2 --exec 'lab-on {host}'"
    report = cluster.check(hosts, env="NCCL_SOCKET_IFNAME=enp1s0f1np1")
    assert (report["verdict"], report.faults) == ("usable", [("interface-unknown", ["node2"])])
    assert any(f"allclear run {hosts} --" in fix for fix in report["findings"][0]["fix"])
    assert sorted(cluster.sh(f"allclear run {hosts} -- hostname").split()) == ["node1", "node2"]
    assert cluster.logins("node2") == 0
    assert cluster.run(f"allclear fix {hosts} --apply --yes").status == 2
    cluster.assert_nothing_left()


def test_exec_on_each_node_after_the_login(lab):
    cluster = lab("healthy")
    inside = "--exec 'env INSIDE=1 unshare --pid --fork --mount-proc'"
    assert cluster.check(f"$LAB_NODES {inside}")["verdict"] == "clear"
    assert cluster.logins("node2") == 1
    job = "sh -c 'echo $INSIDE; ps -C sshd -o comm=; true'"
    assert cluster.sh(f"allclear run $LAB_NODES {inside} -- {job}") == "1\n1\n"
    cluster.assert_nothing_left()


@pytest.mark.parametrize("command, cause", [("absent {host}", "program-missing"), ("false {host}", "unexplained"),
                                            ("sleep 60; : {host}", "ssh-unreachable"), ("absent", "program-missing")])
def test_an_exec_that_gives_no_shell(here, command, cause):
    report = here(f"allclear check localhost --exec '{command}' --connect-timeout 1 --json").report
    assert (report["verdict"], report.faults) == ("broken", [(cause, ["localhost"])])


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_running_container(lab, engine):
    cluster = with_engine(lab("healthy"), engine)
    report = check(cluster, "--container job")
    assert (report["verdict"], report["measurements"][0]["network"]) == ("clear", "fabric")
    assert report["nodes"][1]["survey"]["identity"]["login_address"] == "10.0.0.2"
    assert cluster.sh("PATH=~/bin:$PATH allclear run $LAB_NODES --container job -- printenv INSIDE PATH") == (
        "1\n/usr/sbin:/usr/bin:/bin\n" * 2)
    cluster.on("node2", "rm ~/containers/job")
    report = check(cluster, "--container job")
    assert report.faults == [("program-missing", ["node2"])]
    assert "No such container: job" in " ".join(report["findings"][0]["evidence"])
    cluster.assert_nothing_left()


def test_a_user_who_types_sudo_docker(lab):
    cluster = with_engine(lab("healthy"))
    refusal = "permission denied while trying to connect to the Docker daemon socket"
    for node in cluster.nodes:
        cluster.on(node, f"""cd ~/bin; mv docker as-root; printf '#!/bin/sh\\necho {refusal} >&2; exit 1' > docker
            printf '#!/bin/sh\\n[ "$1 $2" = "-n docker" ] && shift 2 && exec as-root "$@"' > sudo
            chmod +x docker sudo""")
    assert "--sudo" in check(cluster, "--image train:1")["findings"][0]["fix"][0]
    assert check(cluster, "--image train:1 --sudo")["verdict"] == "clear"


def test_an_engine_that_may_not_raise_limits(lab):
    cluster = with_engine(lab("healthy"))
    cluster.on("node2", "touch ~/rootless")
    assert cluster.sh("PATH=~/bin:$PATH allclear run $LAB_NODES --image train:1 -- echo ran") == "ran\n" * 2


def test_each_missing_option_is_named(lab):
    cluster = with_engine(lab("healthy"), options="", devices=True)
    fixes = {each["cause"]: each["fix"][0] for each in check(cluster, "--container job")["findings"]}
    assert list(fixes)[0] == "interface-wrong"
    assert {cause: fix.removeprefix("Start the container with ") for cause, fix in fixes.items()} == {
        "interface-wrong": "--network host", "gpu-not-visible": "--gpus all", "rdma-memlock": "--ulimit memlock=-1",
        "rdma-device-missing": "--device /dev/infiniband", "shm-too-small": "--ipc=host or --shm-size=1g"}


def test_one_node_whose_container_lacks_the_network(lab):
    cluster = with_engine(lab("switch:3"))
    cluster.on("node2", "echo --ipc host > ~/containers/job")
    assert check(cluster, "--container job").faults == [("interface-wrong", ["node2"])]


@pytest.mark.parametrize("engine, gpus", [("docker", "--gpus all"), ("podman", "--device nvidia.com/gpu=all")])
def test_a_throw_away_container(lab, engine, gpus):
    cluster = with_engine(lab("healthy"), engine, devices=True)
    devices = cluster.sh("cd /; PATH=~/bin:$PATH allclear run $LAB_NODES --image train:1 -- ls /dev/infiniband/")
    assert devices == "uverbs0\n" * 2
    assert cluster.on("node2", "tail -1 ~/engine.log").endswith(
        " --network host --ipc host --cap-add SYS_NICE --ulimit memlock=-1 --ulimit stack=67108864 "
        f"{gpus} --device /dev/infiniband --entrypoint /bin/sh train:1\n")
    assert check(cluster, "--image other")["findings"][0]["fix"] == [f"On node1 and node2: {engine} pull other"]
    assert " pull" not in cluster.on("node2", "cat ~/engine.log")
    cluster.assert_nothing_left()


@pytest.mark.parametrize("arguments", ["--container=-it", "--container a --image b", "--image ''", "--exec 'x {host}'",
                                       "--mount /a", "--image a --mount /a:b", "--image a --mount :/b", "--sudo"])
def test_wrong_usage(here, arguments):
    assert here(f"allclear check {arguments}").status == 2
