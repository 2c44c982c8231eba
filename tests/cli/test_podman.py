"""--image and --container with real Podman."""

from images import IMAGE

SCRIPT = "echo $(cat /data/name) $LD_LIBRARY_PATH $EXTRA; touch /data/name || echo made > result"


def test_an_image_runs_the_users_code(with_podman):
    cluster = with_podman
    cluster.sh(f"mkdir ~/job; echo '{SCRIPT}' > ~/job/job.sh")
    run = (f"cd ~/job; allclear run $LAB_NODES --image {IMAGE} --sync . --mount ~/data:/data:ro"
           " --container-option=--env=EXTRA=yes -- sh job.sh")
    cluster.sh("mkdir ~/data; hostname > ~/data/name")
    outcome = cluster.run(run)
    assert outcome.status == 1 and "A path of --mount is missing on node2" in outcome.err

    cluster.on("node2", "mkdir ~/data; hostname > ~/data/name")
    assert sorted(cluster.sh(run).splitlines()) == [f"{node} /usr/local/cuda/compat/lib yes" for node in cluster.nodes]
    assert cluster.on("node2", "cat ~/job/result; podman ps --all --quiet") == "made\n"

    report = cluster.check("$LAB_NODES --image absent")
    assert report["findings"][0]["fix"] == ["On node1 and node2: podman pull absent"]


def test_a_running_container(with_podman):
    cluster = with_podman
    for node in cluster.nodes:
        cluster.on(node, f"podman run --detach --name job --network host --ipc host {IMAGE}")
    report = cluster.check("$LAB_NODES --container job")
    assert (report["verdict"], report["measurements"][0]["network"]) == ("clear", "fabric")

    cluster.on("node2", f"podman rm --force --time 0 job; podman run --detach --name job --network none {IMAGE}")
    finding = cluster.check("$LAB_NODES --container job")["findings"][0]
    assert (finding["nodes"], finding["fix"]) == (["node2"], ["Start the container with --network host"])
