"""A healthy job survives whatever happens to its logins, and each of its lines arrives once."""

import pytest
from jobs import CONTROLLER, COUNT, assert_whole, finish, start

SAID = "grep -q '%s' /tmp/test-out"
DROPS = {
    "ssh": "kill -KILL $(pgrep -x ssh)",
    "sshd": "lab-on node2 pkill -KILL -f '^sshd(-session)?: [a-z]+@notty'",
    # As a firewall that has forgotten the connection: no packet of it passes, and no reset comes.
    "forgotten": """port=$(ss -Htn state established dport 22 | grep -o '10.0.0.1:[0-9]*' | cut -d: -f2)
        nft "add table inet t; add chain inet t c { type filter hook input priority 0; };
             add rule inet t c tcp dport $port drop" """,
}


@pytest.mark.parametrize("mode", ["", "--mpi"])
@pytest.mark.parametrize("fault, cure", [
    ("lab-on switch ip link set node2.enP7s7 down", "lab-on switch ip link set node2.enP7s7 up"),
    ("lab-on node2 bash -c 'kill -STOP -1'", "lab-on node2 bash -c 'kill -CONT -1'"),
], ids=["outage", "freeze"])
def test_a_silent_node_is_named_and_the_job_runs_on(lab, fault, cure, mode):
    cluster = lab("healthy")
    start(cluster, COUNT, f"--stall 6 {mode}")
    cluster.sh(fault)
    cluster.until(SAID % "node2 has been silent")
    cluster.sh(f"sleep 6; {cure}")
    cluster.until(SAID % "node2 answers again")
    assert "node1" not in assert_whole(cluster)
    cluster.assert_nothing_left(seconds=15)


@pytest.mark.parametrize("drop", DROPS)
def test_a_dropped_login_is_made_again(lab, drop):
    cluster = lab("healthy")
    start(cluster, COUNT)
    for logins in (2, 3):
        cluster.sh(DROPS[drop])
        cluster.until(f"test $(grep -c Accepted $LAB_DIR/node2/sshd.log) = {logins}")
        last = int(cluster.sh("grep -c '^1 ' /tmp/test-out"))
        cluster.until(f"test $(grep -c '^1 ' /tmp/test-out) -gt {last + 20}")
    assert_whole(cluster)


def test_a_stream_in_and_out_is_whole_across_dropped_logins(lab):
    cluster = lab("healthy")
    dropped = cluster.sh("""(seq 3000000 | allclear run node2 -- cat > /tmp/test-out; echo $? > /tmp/test-status) &
        size=0
        for _ in 1 2 3; do
            until [[ -e /tmp/test-status || $(stat -c %s /tmp/test-out) -gt $((size + 2000000)) ]]; do sleep 0.01; done
            pkill -KILL -x ssh && echo dropped; size=$(stat -c %s /tmp/test-out)
        done; wait; seq 3000000 | cmp - /tmp/test-out""")
    assert "dropped" in dropped and cluster.sh("cat /tmp/test-status") == "0\n"


def test_ranks_run_on_while_nobody_reads_them(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; until [ -e /tmp/test-go ]; do sleep 0.1; done;"
                   "seq 1000000; touch /tmp/test-done")
    cluster.sh(f"kill -STOP {CONTROLLER}")
    for node in cluster.nodes:
        cluster.on(node, "touch /tmp/test-go")
    cluster.until("test -e /tmp/test-done && lab-on node2 test -e /tmp/test-done")
    cluster.sh(f"sleep 11; kill -CONT {CONTROLLER}")
    status, out = finish(cluster)
    (said,) = [line for line in out.splitlines() if not line.isdigit()]
    assert (status, out.count("\n")) == (0, 2000001)
    assert "allclear itself was paused" in said and "node" not in said


def test_a_controller_that_slept_too_long_blames_no_node(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; sleep 600", "--lost-after 2")
    cluster.sh(f"kill -STOP {CONTROLLER}")
    cluster.until("! lab-on node2 pgrep -x sleep")
    cluster.sh(f"kill -CONT {CONTROLLER}")
    status, out = finish(cluster)
    assert status != 0 and "allclear itself was paused" in out and "node1" not in out and "node2" not in out


def test_a_node_whose_agent_is_killed_is_lost_at_once(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; sleep 600")
    cluster.on("node2", "pkill -KILL -f 'internal agen[t]$'")
    status, out = finish(cluster)
    assert status == 1 and "node2 was lost" in out


def test_ctrl_c_during_an_outage_reaches_the_node_afterwards(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; sleep 600", "--grace 1")
    cluster.on("switch", "ip link set node2.enP7s7 down")
    cluster.until(SAID % "node2 has been silent")
    cluster.sh(f"kill -INT {CONTROLLER}")
    assert "the ranks on node2 end when word reaches them" in finish(cluster)[1]
    cluster.on("switch", "ip link set node2.enP7s7 up")
    cluster.assert_nothing_left(seconds=60)
