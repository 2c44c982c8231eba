"""run --ray and clean, with real Ray. test_whole_path.py has the job that succeeds."""


def test_a_node_without_ray(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    outcome = cluster.run("PATH=$(dirname $(which allclear)):/usr/bin:/bin allclear run $LAB_NODES --ray -- echo ran")
    assert (outcome.status, outcome.out) == (127, "") and "there is no ray on node1" in outcome.err
    cluster.assert_nothing_left()


def test_a_job_that_fails_leaves_only_the_logs(lab, pytorch):
    cluster = lab("healthy", visible=[pytorch])
    outcome = cluster.run(f"allclear run node2 --ray -- {pytorch}/bin/python -c 'exit(3)'")
    assert outcome.status == 3, outcome
    logs = outcome.err.partition("logs stay in ")[2].split()[0]
    assert "raylet.out" in cluster.on("node2", f"ls {logs}")
    cluster.on("node2", "rm -r /tmp/ray-*")
    cluster.assert_nothing_left()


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
