"""Stale copies of the user's files, and run --sync."""

import pytest

PROJECT = """mkdir -p ~/job/{src,out,.git}; cd ~/job; printf 'out/\\r\\n*.log\\r\\n!keep.log\\r\\n' > .gitignore
    printf '#!/bin/sh\\necho new\\n' > job.sh; chmod +x job.sh; head -c 3000000 /dev/urandom > 'src/big file'
    touch src/empty $'src/odd\\n\\xff' out/model a.log keep.log .git/HEAD; ln -s ../job.sh src/link; mkfifo pipe"""
LISTING = "cd ~/job; find . ! -type d -printf '%p %y %m %l\\n' | sort; cat job.sh 'src/big file' | md5sum"


def test_stale_files_are_named(lab):
    cluster = lab("switch:3")
    for node in cluster.nodes:
        cluster.on(node, "mkdir ~/job; cd ~/job; echo 'echo new' > job.sh; chmod +x job.sh; echo 1 > a.yaml")
    run = "cd ~/job; allclear run $LAB_NODES -- sh job.sh --config=a.yaml /etc/hostname"
    assert cluster.run(run).err == ""

    cluster.on("node2", "echo 'echo old' > ~/job/job.sh")
    cluster.on("node3", "rm ~/job/a.yaml")
    outcome = cluster.run(run)
    assert (outcome.status, [line.partition(";")[0] for line in outcome.err.splitlines()]) == (0, [
        "allclear: warning: job.sh on node2 differs from the one on this machine",
        "allclear: warning: a.yaml is missing on node3"])

    report = cluster.check("$LAB_NODES --program ./job.sh --mpirun none", env="cd ~/job;")
    assert report.faults == [("nodes-differ", ["node2"])]
    cluster.sh("cd ~/job; " + report["findings"][0]["fix"][0].partition(": ")[2])
    assert cluster.run(run).err == ""


def test_sync_copies_what_differs_and_deletes_nothing(lab):
    cluster = lab("switch:3")
    cluster.sh(PROJECT)
    cluster.on("node3", "mkdir -p ~/job/out; echo old > ~/job/job.sh; echo mine | tee ~/job/{own,out/model}")
    run = "cd ~/job; allclear run $LAB_NODES --sync . -- ./job.sh"

    outcome = cluster.run(run)
    assert outcome.out == "new\n" * 3 and "copied 7 files" in outcome.err
    left_out = ("./.git/", "./out/", "./a.log", "./pipe")
    wanted = [line for line in cluster.sh(LISTING).splitlines() if not line.startswith(left_out)]
    assert cluster.on("node2", LISTING).splitlines() == wanted
    assert cluster.on("node3", "cat ~/job/{own,out/model}") == "mine\n" * 2
    assert cluster.logins("node2") == 1

    assert cluster.run(run).err == ""
    cluster.on("node2", "chmod -x ~/job/job.sh")
    assert cluster.run(run).err == "allclear: copied 1 file (19 B: job.sh) to node2\n"
    cluster.assert_nothing_left()


def test_a_copy_that_fails_keeps_the_old_file_and_starts_nothing(lab):
    cluster = lab("healthy")
    cluster.sh("mkdir ~/job; head -c 3000000 /dev/zero > ~/job/data")
    cluster.on("node2", "mkdir ~/job; mount -t tmpfs -o size=1m tmpfs ~/job; echo old > ~/job/data")
    outcome = cluster.run("allclear run $LAB_NODES --sync ~/job -- echo started")
    assert (outcome.status, outcome.out) == (1, "")
    assert "on node2: data: " in outcome.err and "No space left" in outcome.err
    assert cluster.on("node2", "ls -A ~/job; cat ~/job/data") == "data\nold\n"


def test_an_interrupted_copy_leaves_no_part_of_a_file(lab):
    cluster = lab("use healthy\nset */enP7s7 rate=50mbit")
    cluster.sh("""allclear run $LAB_NODES -- true; mkdir ~/job; truncate -s 300M ~/job/data
        set -m; (allclear run $LAB_NODES --sync ~/job -- true; echo $? > /tmp/test-status) &>/dev/null & sleep 0""")
    cluster.until("lab-on node2 ls -A ~/job | grep -q .")
    cluster.sh("kill -INT $(pgrep -f '^allclear run')")
    cluster.until("test -s /tmp/test-status")
    assert (cluster.sh("cat /tmp/test-status"), cluster.on("node2", "ls -A ~/job")) == ("130\n", "")


@pytest.mark.parametrize("arguments, complaint", [
    ("--sync absent -- true", "no such directory"),
    ("--sync '' -- true", "no such directory"),
    ("--sync ~ -- true", "whole home directory"),
    ("--sync /etc -- true", "operating system"),
    ("-- FOO=1 python x", "-x FOO=VALUE"),
    ("--ray --per-node 2 -- true", "runs the command once"),
    ("--ray -- torchrun train.py", "drop --ray"),
])
def test_wrong_usage(here, arguments, complaint):
    outcome = here(f"allclear run {arguments}")
    assert outcome.status == 2 and complaint in outcome.err
