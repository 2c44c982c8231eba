"""However a job ends, run says why and leaves nothing behind."""

import sys

import pytest
from jobs import CONTROLLER, finish, start

# It ignores polite signals, forks twice and leaves its session.
STUBBORN = "trap '' TERM INT HUP; (setsid sleep 600 &); (sleep 600 &); touch /tmp/test-up; "


@pytest.mark.parametrize("mode", ["", "--mpi"])
def test_strays_end_with_a_job_that_succeeds(lab, mode):
    cluster = lab("healthy")
    start(cluster, STUBBORN, f"--grace 1 {mode}")
    status, out = finish(cluster)
    assert status == 0 and "still run after 1 s" in out
    cluster.assert_nothing_left()


@pytest.mark.parametrize("ending, status, words", [("exit 3", 3, "status 3"), ("kill -SEGV \\$\\$", 139, "signal 11")])
def test_the_first_rank_to_fail_is_named(lab, ending, status, words):
    cluster = lab("switch:3")
    start(cluster, STUBBORN + f"sleep 1; if [ \\$RANK = 1 ]; then {ending}; fi; sleep 600", "--grace 1")
    found, out = finish(cluster)
    assert found == status and "rank 1 on node2" in out and words in out
    cluster.assert_nothing_left()


def test_mpi_abort_gives_its_status(lab, mpi):
    cluster = lab("healthy", visible=mpi.visible)
    assert cluster.run(f"allclear run $LAB_NODES --mpi -- {mpi.all_gather} abort").status == 7
    assert not [each for node in cluster.nodes for each in cluster.leftovers(node) if "/dev/shm" not in each]


@pytest.mark.parametrize("mode", ["", "--mpi"])
@pytest.mark.parametrize("signal, status", [("INT", 130), ("TERM", 143), ("HUP", 129), ("KILL", 137)])
def test_a_signal_to_the_controller(lab, signal, status, mode):
    cluster = lab("healthy")
    start(cluster, STUBBORN + "sleep 600", f"--grace 0.5 {mode}")
    cluster.sh(f"kill -{signal} {CONTROLLER}")
    assert finish(cluster)[0] == status
    cluster.assert_nothing_left(seconds=10 if signal == "KILL" else 0)


def test_ctrl_c_lets_the_ranks_save_their_work(lab):
    cluster = lab("healthy")
    start(cluster, "trap 'sleep 1; echo saved; exit' INT; touch /tmp/test-up; sleep 600 & wait")
    cluster.sh(f"kill -INT {CONTROLLER}")
    status, out = finish(cluster)
    assert (status, out.count("saved")) == (130, 2)


SAVES_SLOWLY = "trap 'sleep 4; echo saving; touch /tmp/test-saved; exit' TERM; touch /tmp/test-up; "


@pytest.mark.parametrize("mode", ["", "--mpi"])
@pytest.mark.parametrize("ending", ["failure", "kill", "loss"])
def test_every_ending_gives_the_ranks_their_grace(lab, ending, mode):
    cluster = lab("healthy")
    fail = "until [ -e /tmp/test-fail ]; do sleep 0.1; done; exit 3"
    start(cluster, SAVES_SLOWLY + f"[ \\$RANK = 0 ] && {{ {fail}; }}; sleep 600 & wait", f"--lost-after 3 {mode}")
    cluster.sh({"failure": "touch /tmp/test-fail", "kill": f"kill -KILL {CONTROLLER}",
                "loss": "lab-on switch ip link set node2.enP7s7 down"}[ending])
    cluster.until("lab-on node2 test -e /tmp/test-saved", seconds=30)
    assert finish(cluster)[0] == {"failure": 3, "kill": 137, "loss": 1}[ending]
    cluster.assert_nothing_left(seconds=20)


def test_the_grace_reaches_the_child_of_a_shell_that_dies_at_once(lab):
    cluster = lab("healthy")
    cluster.sh(f"""echo "{SAVES_SLOWLY} sleep 600 & wait" > ~/job; scp -q ~/job node2:""")
    start(cluster, "sh ~/job; true")
    cluster.sh(f"kill -TERM {CONTROLLER}")
    assert finish(cluster)[1].count("saving") == 2


def test_a_killed_controller_ends_a_job_that_floods_it(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; yes", output="/dev/null")
    cluster.sh(f"kill -KILL {CONTROLLER}")
    cluster.assert_nothing_left(seconds=15)


def test_a_cut_link_ends_the_job_at_both_ends(lab):
    cluster = lab("healthy")
    start(cluster, STUBBORN + "sleep 600", "--lost-after 2 --grace 1")
    cluster.on("switch", "ip link set node2.enP7s7 down")
    status, out = finish(cluster)
    assert status == 1 and "node2 was lost" in out
    cluster.assert_nothing_left(seconds=20)


def test_ctrl_z_is_no_loss(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; sleep 7; echo finished", "--lost-after 2")
    cluster.sh(f"kill -TSTP {CONTROLLER}; sleep 6; kill -CONT {CONTROLLER}")
    assert finish(cluster) == (0, "finished\nfinished\n")


def test_ctrl_z_while_a_heartbeat_is_due(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; sleep 9; echo finished", "--lost-after 4")
    cluster.sh(f"{sys.executable} tests/programs/late_ctrl_z.py {CONTROLLER}; sleep 7; kill -CONT {CONTROLLER}")
    assert finish(cluster) == (0, "finished\nfinished\n")


def test_a_stall_shows_each_ranks_state(lab):
    cluster = lab("healthy")
    start(cluster, "touch /tmp/test-up; [ \\$RANK = 0 ] && exec sleep 600; while :; do :; done", "--stall 1")
    status, out = finish(cluster)
    assert status == 124
    assert "rank 0 on node1 asleep" in " ".join(out.split()) and "rank 1 on node2 busy" in " ".join(out.split()), out
    cluster.assert_nothing_left()


def test_a_reader_that_goes_away(lab):
    cluster = lab("healthy")
    assert cluster.sh("allclear run $LAB_NODES -- yes | head -1; echo ${PIPESTATUS[0]}") == "y\n141\n"
    cluster.assert_nothing_left()
