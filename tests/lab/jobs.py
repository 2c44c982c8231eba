"""Runs a job in the background of a lab, for tests that disturb it."""

from harness import without_progress

CONTROLLER = "$(pgrep -f '^allclear run')"
# Each rank numbers its lines.
COUNT = ("touch /tmp/test-up; n=0; until [ -e /tmp/test-stop ]; do n=\\$((n + 1)); echo \\$RANK \\$n; sleep 0.02; done;"
         " echo \\$RANK \\$((n + 1)) last")


def start(cluster, script, options="", output="/tmp/test-out"):
    """Returns once the script has made /tmp/test-up on all nodes."""
    # Without job control, a shell would make its background jobs ignore SIGINT.
    cluster.sh(f"""set -m; (allclear run $LAB_NODES {options} -- sh -c "{script}" &> {output}
        echo $? > /tmp/test-status) & sleep 0""")
    cluster.until(" && ".join(f"lab-on {node} test -e /tmp/test-up" for node in cluster.nodes))


def finish(cluster):
    cluster.until("test -s /tmp/test-status")
    return int(cluster.sh("cat /tmp/test-status")), without_progress(cluster.sh("cat /tmp/test-out"))


def assert_whole(cluster):
    """Stops the count, and returns allclear's own lines."""
    for node in cluster.nodes:
        cluster.on(node, "touch /tmp/test-stop")
    status, out = finish(cluster)
    assert status == 0, out[-1000:]
    for rank in range(len(cluster.nodes)):
        rows = [line.split() for line in out.splitlines() if line.startswith(f"{rank} ")]
        assert [int(row[1]) for row in rows] == list(range(1, len(rows) + 1)) and rows[-1][-1] == "last"
    return "\n".join(line for line in out.splitlines() if line.startswith("allclear"))
