"""clean ends what is provably left over, and nothing else."""

import shlex

import pytest

HCCL_TEST = "/usr/bin/python3 $PWD/tests/programs/hccl_test.py"
# HCCL's port is among those that the kernel gives to any connection.
RESERVED = "use healthy\nsysctl * net.ipv4.ip_local_reserved_ports=60000"
MARKS = "OMPI_COMM_WORLD_RANK=0 PMIX_RANK=0 PMIX_NAMESPACE=gone"


def detach(cluster, command):
    cluster.sh(f"ssh node2 {shlex.quote(f'{command} < /dev/null &> /dev/null &')}")


def leave_rank(cluster, command):
    """As Open MPI leaves one: with its marks, and leading a process group."""
    detach(cluster, f"set -m; {MARKS} {command}")


def pids(cluster, node):
    rows = [row.split() for row in cluster.sh(f"lab-on {node} ps -eo pid=,stat=,comm=").splitlines()]
    passing = ("ps", "sshd", "bash", "lab-on")
    return {(row[0], row[2]) for row in rows if row[1][0] != "Z" and row[2] not in passing}


def clean(cluster, options="--yes"):
    outcome = cluster.run(f"allclear clean $LAB_NODES --json {options}")
    assert outcome.status == 0, outcome
    return outcome.report["processes"]


def ended(processes):
    return sorted((each["node"], each["name"]) for each in processes if each["ended"])


def orphan_a_job(cluster, mpi, command):
    """Starts it under the plain launcher, and kills launcher and daemons as a crash would."""
    line = cluster.sh(f"allclear env $LAB_NODES --format mpirun --mpirun {mpi.launcher}").strip()
    cluster.sh(f"{line} {command} &> /tmp/test-out & sleep 0")
    cluster.until("test $(grep -c 'wrong\\|success' /tmp/test-out) = 2")
    assert ended(clean(cluster)) == []
    launchers = "$(pgrep '^(orte|prte|mpirun|mpiexec|hydra)')"
    for signal in ("STOP", "KILL"):
        for node in cluster.nodes:
            cluster.on(node, f"kill -{signal} {launchers}")


def test_hccl_test_passes_again_after_clean(lab, mpi):
    cluster = lab(RESERVED, visible=mpi.visible, user=True)
    orphan_a_job(cluster, mpi, f"{HCCL_TEST} hang")
    again = f"allclear run $LAB_NODES -- {HCCL_TEST}"
    assert "retcode: 7" in cluster.run(again).err

    report = cluster.check()
    assert report.faults == [("leftover-processes", ["node1", "node2"])]
    assert "allclear clean" in report["findings"][0]["fix"][0]
    listed = clean(cluster, "")
    assert [(each["left_over"], each["ended"], 60000 in each["ports"]) for each in listed] == [(True, False, True)] * 2

    assert len(ended(clean(cluster))) == 2
    assert cluster.sh(again) == "success\nsuccess\n"


def test_a_settled_job_is_spared_until_its_launcher_goes(lab, mpi):
    """A young daemon gets the benefit of the doubt, which hides a wrong judgement."""
    cluster = lab("healthy", visible=mpi.visible, user=True)
    line = cluster.sh(f"allclear env $LAB_NODES --format mpirun --mpirun {mpi.launcher}").strip()
    cluster.sh(f"{line} sh -c 'sleep 4; echo up; exec sleep 600' &> /tmp/test-out & sleep 0")
    cluster.until("test $(grep -c '^up' /tmp/test-out) = 2")
    assert ended(clean(cluster)) == []
    cluster.on("node1", "kill -STOP $(pgrep '^(orte|prte|mpirun|mpiexec|hydra)');"
               " kill -KILL $(pgrep '^(orterun|prte|mpirun|mpiexec)')")
    assert ("node1", "sleep") in ended(clean(cluster))


def test_a_leftover_that_ignores_term_goes_with_its_shared_memory(lab):
    cluster = lab("healthy")
    hold = ("import mmap, signal, time; signal.signal(15, signal.SIG_IGN); data = open('/dev/shm/test-data');"
            " own = open('/dev/shm/nccl-abc', 'w+'); own.truncate(9); area = mmap.mmap(own.fileno(), 9);"
            " open('/tmp/test-up', 'w'); time.sleep(600)")
    cluster.on("node2", "echo keep > /dev/shm/test-data; echo keep > /dev/shm/nccl-other")
    leave_rank(cluster, f"/usr/bin/python3 -c \"{hold}\"")
    cluster.until("lab-on node2 test -e /tmp/test-up")
    assert len(ended(clean(cluster))) == 1
    assert cluster.on("node2", "ls /dev/shm").split() == ["nccl-other", "test-data"]


def test_bystanders_are_unharmed(lab, mpich):
    cluster = lab("healthy")
    cluster.on("node2", "for name in Xorg vim server tmux; do cp /bin/sleep /tmp/test-$name; done; mkdir /tmp/test-bin;"
               " mv /tmp/test-Xorg /tmp/test-bin/Xorg; mv /tmp/test-tmux /tmp/test-bin/tmux")
    for command in ("RANK=0 WORLD_SIZE=2 nohup sleep 600",
                    "set -m; OMPI_COMM_WORLD_RANK=0 nohup sleep 600",
                    "set -m; OMPI_COMM_WORLD_RANK=0 PMI_RANK=0 TORCHELASTIC_RUN_ID=x sleep 600",
                    "OMPI_MCA_btl=tcp setsid /tmp/test-server 600",
                    "exec -a 'vim all_reduce_test.cc' /tmp/test-vim 600",
                    f"set -m; {MARKS} /tmp/test-bin/Xorg 600",
                    f"set -m; {MARKS} /tmp/test-bin/tmux 600",
                    "/usr/bin/python3 -m http.server 29500"):
        detach(cluster, command)
    cluster.sh(f"""mpirun -H node1,node2 sh -c '(setsid sleep 600 &); echo up; sleep 600' >> /tmp/test-out &
        {mpich.launcher} -hosts node1,node2 sh -c '(sleep 600 &); echo up; sleep 600' >> /tmp/test-out &
        allclear run $LAB_NODES -- sh -c '(setsid sleep 600 &); echo up; sleep 600' >> /tmp/test-out & sleep 0""")
    cluster.until("test $(grep -c up /tmp/test-out) = 6 && lab-on node2 ss -ltn | grep -q 29500")
    before = {node: pids(cluster, node) for node in cluster.nodes}

    found = clean(cluster, "--yes --match all_reduce_test")
    assert found and not any(each["left_over"] for each in found)
    assert all(each["why"] for each in found)
    assert [before[node] - pids(cluster, node) for node in cluster.nodes] == [set(), set()]
    report = cluster.check()
    assert report.faults == [], str(report["findings"])
    assert "port-in-use" in [each["cause"] for each in report["findings"]]


def test_daemons_that_a_finished_job_has_started_are_spared_unless_they_hold_its_port(lab, mpi):
    cluster = lab("healthy", visible=mpi.visible, user=True)
    # The last is how `ray start` leaves its own.
    daemons = ("setsid sleep 600 &> /dev/null & nohup sleep 600 &> /dev/null & "
               "setsid /usr/bin/python3 -m http.server 29500 &> /dev/null & "
               "/usr/bin/python3 -c \"import subprocess as s; s.Popen(['sleep', '600'])\" &> /tmp/test-log; sleep 1")
    line = cluster.sh(f"allclear env $LAB_NODES --format mpirun --mpirun {mpi.launcher}").strip()
    # MPICH waits for whoever has inherited its further descriptors.
    closing = "/usr/bin/python3 -c 'import subprocess, sys; subprocess.call(sys.argv[1:])'"
    cluster.sh(f"timeout 60 {line} {closing} bash -c {shlex.quote(daemons)}")
    cluster.until("lab-on node2 ss -ltn | grep -q 29500 && ss -ltn | grep -q 29500")
    sleepers = cluster.on("node2", "pgrep -x sleep")
    assert [(node, name[:6]) for node, name in ended(clean(cluster))] == [("node1", "python"), ("node2", "python")]
    assert cluster.on("node2", "pgrep -x sleep") == sleepers


def test_match_takes_a_script_or_torchrun_and_says_when_nothing_matched(lab):
    cluster = lab("healthy")
    cluster.on("node2", "mkdir -p ~/torch/distributed; cd; touch torch/__init__.py; cp /bin/tail vim;"
               "echo 'import time; time.sleep(600)' | tee train.py > torch/distributed/run.py")
    for command in ("/usr/bin/python3 -u train.py", "/usr/bin/python3 -m torch.distributed.run x.py",
                    "./vim -f train.py"):
        detach(cluster, command)
    cluster.until("test $(lab-on node2 pgrep -c 'python|vim') -ge 3")
    assert len(ended(clean(cluster, "--yes --match train.py"))) == 1
    assert len(ended(clean(cluster, "--yes --match torchrun"))) == 1
    assert "nothing matched" in cluster.run("allclear clean $LAB_NODES --yes --match train.py").err
    assert cluster.on("node2", "pgrep -c vim") == "1\n"


def test_leftovers_come_before_a_failure_that_nothing_explains(lab):
    cluster = lab("healthy")
    leave_rank(cluster, "sleep 600")
    report = cluster.check(env="OMPI_MCA_pml=absent")
    assert report["verdict"] == "broken" and report.faults[0] == ("leftover-processes", ["node2"]), report


def test_another_users_leftover_needs_their_name(lab):
    cluster = lab("healthy")
    if cluster.sh("id -u") != "0\n":
        pytest.skip("needs root")
    leave_rank(cluster, "setpriv --reuid nobody sleep 600")
    cluster.until("lab-on node2 pgrep -u nobody sleep")
    assert ended(clean(cluster, "--yes --match sleep")) == []
    assert ended(clean(cluster, "--yes --user nobody")) == [("node2", "sleep")]


def test_match_ends_a_hung_job_that_is_still_attached(lab, open_mpi):
    cluster = lab("healthy")
    cluster.sh(f"mpirun -H node1,node2 {open_mpi.all_gather} linger &> /tmp/test-out & sleep 0")
    cluster.until("test $(grep -c wrong /tmp/test-out) = 2")
    assert ended(clean(cluster)) == []
    matched = clean(cluster, f"--yes --match {open_mpi.all_gather.name}")
    assert {node for node, _ in ended(matched)} == {"node1", "node2"}


@pytest.mark.parametrize("answer, survivors", [("n", 1), ("y", 0)])
def test_it_asks_on_a_terminal(lab, answer, survivors):
    cluster = lab("healthy")
    leave_rank(cluster, "sleep 600")
    out = cluster.sh(f"echo {answer} | script -qec 'allclear clean $LAB_NODES' /dev/null")
    assert "[y/N]" in out
    assert len(cluster.leftovers("node2")) == survivors
