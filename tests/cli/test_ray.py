"""run --ray and clean, with real Ray. test_whole_path.py has the job that succeeds."""

from jobs import finish


def test_a_node_without_ray(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    outcome = cluster.run("PATH=$(dirname $(which allclear)):/usr/bin:/bin allclear run $LAB_NODES --ray -- echo ran")
    assert (outcome.status, outcome.out) == (127, "") and "there is no ray on node1" in outcome.err
    cluster.assert_nothing_left()


def test_a_job_outlasts_a_worker_and_leaves_only_its_logs_when_it_fails(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    script = "touch /tmp/test-up; until [ -e /tmp/test-stop ]; do sleep 0.1; done; exit 3"
    cluster.sh(f"(PATH={pytorch}/bin:$PATH allclear run $LAB_NODES --ray -- sh -c '{script}' &> /tmp/test-out"
               "\n echo $? > /tmp/test-status) & sleep 0")
    cluster.until("lab-on node1 test -e /tmp/test-up", seconds=200)
    cluster.on("node2", "pkill -KILL -f 'internal agen[t]$' --newest")
    cluster.until("grep -q 'node2 was lost .* runs on without it' /tmp/test-out")
    cluster.on("node1", "touch /tmp/test-stop")
    status, out = finish(cluster)
    assert status == 3, out
    logs = out.partition("logs stay in ")[2].split()[0]
    for node in cluster.nodes:
        assert "raylet.out" in cluster.on(node, f"ls {logs}")
        cluster.on(node, "rm -r /tmp/ray-*")
    cluster.assert_nothing_left(seconds=5)


def test_clean_lists_a_cluster_that_was_started_by_hand(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    cluster.sh(f"ssh node2 {pytorch}/bin/ray start --head --node-ip-address 10.0.0.2 --disable-usage-stats")
    out = " ".join(cluster.sh("allclear clean $LAB_NODES --yes").split())
    assert "raylet" in out and "gcs_server" in out and "--match ray" in out
    assert cluster.on("node2", "pgrep -cx 'raylet|gcs_server'") == "2\n"

    cluster.sh("allclear clean $LAB_NODES --match ray --yes")
    cluster.on("node2", "rm -r /tmp/ray")
    cluster.assert_nothing_left(seconds=5)


def test_run_says_which_daemons_it_ends(lab):
    cluster = lab("healthy")
    outcome = cluster.run("allclear run $LAB_NODES -- sh -c '[ $RANK = 0 ] || setsid -f sleep 99 >&- 2>&-; sleep 0.3'")
    assert (outcome.status, outcome.err) == (0, "allclear: ending the daemons that the job left on node2: sleep\n")
    cluster.assert_nothing_left()
