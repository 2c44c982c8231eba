"""run starts the job with working settings, and carries its streams."""

import json
import shlex

import pytest
from harness import MIB, results_in

RUN = "allclear run $LAB_NODES"


@pytest.mark.parametrize("scenario", ["crossed", "linklocal"])
def test_an_mpi_all_gather_crosses_the_fabric(lab, mpi, scenario):
    cluster = lab(scenario, visible=mpi.visible, user=True)
    outcome = cluster.run("OMPI_MCA_plm=isolated OMPI_MCA_btl_tcp_if_include=enp1s0f1np1 "
                          f"{RUN} --mpi -- {mpi.all_gather}")
    assert outcome.status == 0, outcome
    assert results_in(outcome.out, scenario) == [f"rank {rank} of 2: 0 wrong" for rank in (0, 1)]
    assert cluster.sent("node2", "enP7s7") < 2 * MIB
    assert cluster.logins("node2") == 1
    cluster.assert_nothing_left()


def test_the_wrong_launcher_is_refused(lab, open_mpi, mpich):
    outcome = lab("healthy").run(f"{RUN} --mpi --mpirun {open_mpi.launcher} -- {mpich.all_gather}")
    assert (outcome.status, outcome.out) == (1, "")
    assert "mpi-mismatch" in outcome.err


def test_ranks_get_pytorchs_variables(lab):
    script = "echo $RANK $LOCAL_RANK $WORLD_SIZE $LOCAL_WORLD_SIZE $NODE_RANK $MASTER_ADDR $(uname -n) $MASTER_PORT"
    rows = sorted(row.split() for row in lab("crossed").sh(f"{RUN} --per-node 2 -- sh -c '{script}'").splitlines())
    assert [row[:-1] for row in rows] == [
        [str(rank), str(rank % 2), "4", "2", str(rank // 2), "192.168.100.1", f"node{rank // 2 + 1}"]
        for rank in range(4)]
    assert len({row[-1] for row in rows}) == 1 and int(rows[0][-1]) > 1024


@pytest.mark.parametrize("mode", ["", "--mpi"])
def test_arguments_directory_and_variables_arrive_as_they_are(lab, mode):
    words = ["", "a b", "$HOME", "`id`", "'", '"', "\\", "*", "--", ":", "-n", "new\nline", "é"]
    show = ("import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(),"
            " [os.environ.get(name) for name in ('NCCL_DEBUG', 'ONE', 'TWO', 'PRIVATE_KEY')]]))")
    cluster = lab("switch:3")
    out = cluster.sh(f"cd tests; NCCL_DEBUG=WARN ONE=1 PRIVATE_KEY=x allclear run node2 node3 {mode} -x ONE"
                     " -x 'TWO=a b'"
                     f" -- /usr/bin/python3 -c {shlex.quote(show)} {shlex.join(words)} $'\\xff'")
    wanted = [[*words, "\udcff"], cluster.sh("cd tests; pwd -P").strip(), ["WARN", "1", "a b", None]]
    assert [json.loads(line) for line in out.splitlines()] == [wanted] * 2


@pytest.mark.parametrize("mode", ["", "--mpi"])
def test_every_rank_gets_the_users_environment_but_for_secrets_and_the_login(lab, mode):
    names = "LR PYTHONPATH ASCEND_OPP_PATH MAX_TOKENS HF_TOKEN DB_URL WANDB_API_KEY"
    exports = ("LR=0.1 PYTHONPATH=src:/opt/x ASCEND_OPP_PATH=/opp MAX_TOKENS=9 HF_TOKEN=hunter2 WANDB_API_KEY=k "
               "DB_URL=postgres://me:hunter2@db/x DISPLAY=:7")
    show = f"sh -c 'echo $RANK:$DISPLAY >&2; echo $(printenv {names})'"
    outcome = lab("healthy").run(f"{exports} {RUN} {mode} -x 'WANDB_*' -- {show}")
    assert outcome.out.splitlines() == ["0.1 src:/opt/x /opp 9 k"] * 2
    (notice,) = [line for line in outcome.err.splitlines() if line.startswith("allclear")]
    assert "DB_URL, HF_TOKEN;" in notice and "hunter2" not in outcome.err and "1:\n" in outcome.err


def test_a_fallback_to_management_is_said(lab):
    assert "falling back to the management network" in lab("unaddressed").run(f"{RUN} -- true").err


@pytest.mark.parametrize("mode", ["", "--mpi"])
@pytest.mark.parametrize("ending, status", [("true", 0), ("exit 3", 3)])
def test_output_that_passes_a_slow_filter_arrives(lab, mode, ending, status):
    job = f"bash -c 'exec > >(sleep 1; cat); seq 1000; sleep 0.3; {ending}'"
    outcome = lab("healthy").run(f"allclear run node2 {mode} -- {job}")
    assert (outcome.status, len(outcome.out.split())) == (status, 1000)


def test_a_filter_may_take_longer_than_the_grace_and_a_monitor_may_not(here):
    assert len(here("allclear run --grace 0.5 -- bash -c 'exec > >(sleep 2; cat); seq 1000'").out.split()) == 1000
    outcome = here("allclear run --grace 1 -- sh -c 'while sleep 0.2; do echo watching; done &'")
    assert outcome.status == 0 and "watching" in outcome.out and "still run after 1 s" in outcome.err


def test_output_that_cannot_be_written_fails_the_run(here):
    outcome = here("allclear run -- sh -c 'seq 1000 >&2; sleep 0.5; echo finished' 2> /dev/full")
    assert (outcome.status, outcome.out) == (1, "finished\n")
    outcome = here("allclear run -- echo lost > /dev/full")
    assert outcome.status != 0 and "No space left" in outcome.err


def test_a_value_that_cannot_work_is_replaced_and_one_that_can_is_kept(lab):
    cluster = lab("crossed")
    show = f"{RUN} -- sh -c 'echo $GLOO_SOCKET_IFNAME'"
    outcome = cluster.run(f"GLOO_SOCKET_IFNAME=enp1s0f1np1 {show}")
    assert sorted(outcome.out.split()) == ["enp1s0f0np0,enP2p1s0f0np0", "enp1s0f1np1,enP2p1s0f1np1"]
    (notice,) = outcome.err.splitlines()
    assert "can't work on node2" in notice
    assert cluster.sh(f"GLOO_SOCKET_IFNAME=enP7s7 {show}").split() == ["enP7s7"] * 2


def test_a_missing_program_or_library_is_named_before_anything_starts(lab, open_mpi):
    cluster = lab("bare")
    cluster.sh("printf '#!/bin/sh\\necho started\\n' > /tmp/test-job; chmod +x /tmp/test-job")
    for program, cause in (("/tmp/test-job", "program-missing"), (open_mpi.all_gather, "library-missing")):
        outcome = cluster.run(f"{RUN} -- {program}")
        assert (outcome.status, outcome.out) == (127, "")
        assert cause in outcome.err and "node2:" in outcome.err and "node1:" not in outcome.err


def test_lines_stay_whole_and_are_tagged_and_logged(lab):
    write = "import os\nfor n in range(300):\n  for _ in range(50): os.write(1, os.environ['RANK'].encode() * 20)\n" \
            "  os.write(1, b'\\n')\nos.write(2, b'last words')"
    cluster = lab("healthy")
    outcome = cluster.run(f"{RUN} --per-node 2 --tag --log-dir /tmp/test-logs -- /usr/bin/python3 -c \"{write}\"")
    lines = outcome.out.splitlines()
    assert len(lines) == 1200 and len(set(lines)) == 4
    for line in set(lines):
        tag, text = line.rsplit(" ", 1)
        assert text == text[0] * 1000 and text[0] in tag and f"node{int(text[0]) // 2 + 1}" in tag
    assert outcome.err.count("last words") == 4
    assert cluster.sh("cat /tmp/test-logs/rank3.out") == ("3" * 1000 + "\n") * 300
    assert cluster.sh("cat /tmp/test-logs/rank3.err") == "last words"


def test_a_slow_reader_loses_nothing_and_is_no_loss(lab):
    cluster = lab("use healthy\nset */enP7s7 rate=none")
    out = cluster.sh(f"set -o pipefail; {RUN} --lost-after 2 --stall 3 -- seq 2000000 | (sleep 7; sort -n | uniq -c"
                     " | awk '$1 == 2' | wc -l)")
    assert int(out) == 2000000


@pytest.mark.parametrize("mode", ["", "--mpi"])
def test_stdin_goes_to_rank_0(lab, mode):
    out = lab("healthy").sh(f"seq 300000 | allclear run node2 node1 {mode} -- sh -c 'echo $RANK $(wc -l)'")
    assert sorted(out.splitlines()) == ["0 300000", "1 0"]


@pytest.mark.parametrize("arguments, words", [
    ("", "name the command"), ("--per-node 0 -- true", "needs gpu, or a number"), ("-x NOT_SET -- true", "exported"),
    ("--per-node 2 -- torchrun t.py", "starts the ranks itself"),
    ("-x a-b=1 -- true", "no name of a variable"), ("--log-dir /dev/null/x -- true", "--log-dir"),
])
def test_wrong_usage(here, arguments, words):
    outcome = here(f"allclear run {arguments}")
    assert outcome.status == 2 and words in outcome.err
