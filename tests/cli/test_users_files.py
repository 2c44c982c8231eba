"""No file of the user's is destroyed, no secret leaves in one, and absurd ones are refused."""

import json

import pytest
from harness import ROOT

CROSSED = ROOT / "tests/snapshots/format1-crossed.json"


@pytest.mark.parametrize("scenario", ["healthy", "use healthy\non * ip link set enp1s0f1np1 down"])
def test_healthy_never_empties_the_hostfile(lab, scenario):
    cluster = lab(scenario)
    cluster.sh("printf '# mine\\nnode1\\nnode2 slots=3\\n' > /tmp/test-hosts")
    before = cluster.sh("cat /tmp/test-hosts")
    for more in ("", "--timeout 0.01"):
        cluster.run(f"allclear check --hostfile /tmp/test-hosts --healthy /tmp/test-hosts {more}")
        assert "node" in cluster.sh("cat /tmp/test-hosts")
    assert scenario != "healthy" or cluster.sh("cat /tmp/test-hosts") == before


@pytest.mark.parametrize("arguments", [
    "check --from file --html file", "check --from file --html ./link", "check --from file --healthy file",
    "check --hostfile file --save file", "check --save file --html file",
    "bench all_reduce --hostfile file --save file",
])
def test_an_output_never_replaces_an_input(here, tmp_path, arguments):
    outcome = here(f"cp {CROSSED} file; ln -s file link; allclear {arguments}")
    assert outcome.status == 2 and "would overwrite" in outcome.err
    assert (tmp_path / "file").read_text() == CROSSED.read_text()


def test_a_private_file_stays_private(here):
    assert here(f"install -m 600 /dev/null saved; allclear check --from {CROSSED} --save saved > /dev/null;"
                "stat -c %a saved").out == "600\n"


def test_secrets_inside_values_reach_no_output(lab):
    cluster = lab("healthy")
    exports = ("OMPI_MCA_mca_base_env_list='A=1;HF_TOKEN=hunter2' NCCL_PROXY=https://me:hunter2@proxy/ "
               "NCCL_SOCKET_IFNAME=absent OTHER=hunter2")
    access = "--exec 'env PASSWORD=hunter2 lab-on {host}'"
    shown = cluster.run(f"export {exports}; allclear check node1 node2 {access} --json --save /tmp/test-saved"
                        " --html /tmp/test-page; cat /tmp/test-saved /tmp/test-page;"
                        "allclear env $LAB_NODES --json; allclear env $LAB_NODES --format mpirun")
    assert "A=1;HF_TOKEN=***" in shown.out and "-x NCCL_PROXY " in shown.out and "hunter2" not in shown.out + shown.err


def test_redaction_hides_the_controller_homes_and_strangers(here, tmp_path):
    snapshot = json.loads(CROSSED.read_text())
    snapshot["controller"] = {"host_name": "laptop-of-kim", "user": "kim", "home": "/nfs/staff/k123"}
    snapshot["nodes"][0]["facts"]["settings"].append(
        {"name": "NCCL_TOPO_FILE", "value": "laptop-of-kim:/nfs/staff/k123/topo.xml", "origin": "controller"})
    snapshot["links"][0]["failed_connect"] = {"neighbour": "0c:42:a1:be:ef:01"}
    (tmp_path / "saved").write_text(json.dumps(snapshot))
    shared = here("allclear check --from saved --redact --json --save shared; cat shared").out
    assert "topo.xml" in shared and not [word for word in ("kim", "k123", "be:ef") if word in shared]


@pytest.mark.parametrize("form", ["shell", "mpirun", "docker", "env-file"])
def test_a_snapshots_names_are_never_run(here, tmp_path, form):
    (tmp_path / "saved").write_text(CROSSED.read_text().replace('"node2"', '"x;touch$IFS/tmp/test-ran"'))
    out = here(f"allclear env --from saved --format {form}").out
    unquoted = [line for line in out.splitlines() if "touch" in "".join(line.split("'")[::2]).split("#")[0]]
    assert unquoted == []


@pytest.mark.parametrize("arguments", [
    "check --from absent", "check --bogus", "check 'a['", "env --from absent", "bench all_reduce -b x", "bench",
    "clean --match a/b", "fix --undo", "fix --exec 'x {host}' a --apply", "explain absent", "check --save /absent/x",
])
def test_json_is_printed_on_every_path(here, arguments):
    outcome = here(f"allclear {arguments} --json")
    report = outcome.report
    assert outcome.status == 2 and report["error"] and report["findings"] == [] and report["verdict"] != "clear"


def test_json_is_printed_after_a_signal(here):
    outcome = here("timeout 1 allclear check a --exec 'sleep 60; : {host}' --json")
    assert "signal 15" in outcome.report["error"]


@pytest.mark.parametrize("script", [
    "head -c 30M /dev/zero | tr '\\0' '[' > file; allclear check --from file",
    "(echo '['; yes '{},' | head -c 30M) > file; allclear check --from file",
    "allclear check --from /dev/zero", "allclear bench all_reduce --baseline /dev/zero",
    "allclear check --hostfile /dev/zero",
    "allclear check $(printf 'a%.0s' {1..50000})'[1-60000]'", "allclear check '[1-60000]'$(printf 'a%.0s' {1..50000})",
    "allclear check 'n[1-60000]'$(printf '[1]%.0s' {1..20000})",
    "yes 'node[1-60000]' | head -100000 > file; allclear check --hostfile file",
])
def test_absurd_input_is_refused_within_a_gigabyte(here, script):
    outcome = here(f"ulimit -v 1000000; {script}")
    assert outcome.status == 2 and len(outcome.err) < 1000, outcome.err[:1000]
