"""Dates, --baseline, --passive and --prometheus."""

import json
import re
from datetime import datetime, timezone

import pytest
from harness import ROOT

CROSSED = ROOT / "tests/snapshots/format1-crossed.json"
SERVER = ROOT / "tests/machines/dgx-h100.json"
FABRIC = "enp1s0f1np1"


def gauges(text):
    return {name: float(value) for name, value in re.findall(r"^(allclear_.*) (\S+)$", text, flags=re.M)}


def test_a_cluster_whose_links_all_drop_to_a_quarter_is_worse(lab):
    scenario = f"nodes a b\ncable */{FABRIC} net=192.168.100.0/24\nset */enP7s7 rate=10mbit\nset */{FABRIC} rate="
    good = lab(scenario + "400mbit")
    report = good.check("a b --engine gloo --save /tmp/test-good")
    age = datetime.now(timezone.utc) - datetime.strptime(report["date"], "%Y-%m-%dT%H:%M:%S%z")
    assert report["verdict"] == "clear" and 0 <= age.total_seconds() < 600
    assert good.check("--from /tmp/test-good --redact")["date"] == report["date"]
    assert good.check("--from /tmp/test-good --baseline /tmp/test-good")["changes"] == []

    slow = lab(scenario + "100mbit")
    slow.sh(f"cat > /tmp/test-good <<'END'\n{good.sh('cat /tmp/test-good')}END")
    live = slow.check("a b --engine gloo --baseline /tmp/test-good --save /tmp/test-slow")
    assert (live["verdict"], live.faults) == ("degraded", [("worse-than-baseline", ["a", "b"])])
    assert live["baseline"] == {"date": report["date"], "worse": True}
    assert {each["node"] for each in live["changes"] if each["what"] == f"TCP speed of {FABRIC}"} == {"a", "b"}
    assert slow.check("--from /tmp/test-slow --baseline /tmp/test-good")["changes"] == live["changes"]
    assert slow.check("--from /tmp/test-slow")["verdict"] == "clear"
    assert not slow.check("--from /tmp/test-good --baseline /tmp/test-slow")["baseline"]["worse"]


def test_a_servers_losses_and_updates(here, tmp_path):
    snapshot = json.loads(SERVER.read_text())
    for node in snapshot["nodes"]:
        node["facts"]["gpus"]["driver_version"] = "999.1"
        for port in node["facts"]["rdma"]:
            port["firmware"] = "99.1"
    (tmp_path / "updated").write_text(json.dumps(snapshot))
    updated = here(f"allclear check --from updated --baseline {SERVER} --json")
    assert updated.status == 0 and {each["after"] for each in updated.report["changes"]} == {"999.1", "99.1"}
    for trial in snapshot["rdma_links"]:
        trial["seconds"] *= 4
    (tmp_path / "slow").write_text(json.dumps(snapshot))
    slow = here(f"allclear check --from slow --baseline {SERVER}")
    assert slow.status == 1 and re.search(r"worse +n0 and n1, RDMA speed of", slow.out) and "-> 999.1" in slow.out


@pytest.mark.parametrize("arguments, complaint", [
    ("--baseline absent", "--baseline: absent: No such file"),
    ("--baseline good --save good", "would overwrite"),
    ("--baseline good --prometheus good", "would overwrite"),
    (f"--baseline good --from {SERVER}", "none of these nodes"),
    ("--baseline good --redact", "can't be combined"),
    ("--passive --all-pairs", "can't be combined"),
    ("--passive --prometheus absent/file", "--prometheus"),
])
def test_wrong_usage(here, arguments, complaint):
    outcome = here(f"cp {CROSSED} good; allclear check {arguments}; status=$?; cmp good {CROSSED}; exit $status")
    assert (outcome.status, outcome.out) == (2, "") and complaint in outcome.err


def test_a_passive_check_sends_nothing_and_claims_nothing(lab):
    cluster = lab("firewall")
    count = "add table inet t; add chain inet t c { type filter hook output priority 0; }; " \
            "add rule inet t c tcp sport 22 accept; add rule inet t c tcp dport 22 accept; " \
            "add rule inet t c meta l4proto { tcp, udp } counter"
    for node in cluster.nodes:
        cluster.on(node, f"nft '{count}'")
    outcome = cluster.run("allclear check $LAB_NODES --passive --json --save /tmp/test-before")
    report = outcome.report
    assert all("counter packets 0 " in cluster.on(node, "nft list table inet t") for node in cluster.nodes)
    assert (outcome.status, report["verdict"], report.faults, report["measurements"]) == (0, "unknown", [], [])
    assert {"network", "collective"} <= {gap["what"] for gap in report["not_checked"]}
    assert cluster.run("allclear check --from /tmp/test-before --json").out == outcome.out
    assert "passive" in cluster.run("allclear env --from /tmp/test-before").err

    cluster.on("node2", f"ip link set {FABRIC} down")
    outcome = cluster.run("allclear check --passive --baseline /tmp/test-before --json --prometheus /tmp/test-gauges")
    assert outcome.status == 1 and ("link-down", ["node1"]) in outcome.report.faults
    assert {"node": "node1", "what": f"link of {FABRIC}", "before": "up", "after": "no carrier",
            "worse": True} in outcome.report["changes"]
    values = gauges(cluster.sh("promtool check metrics < /tmp/test-gauges && cat /tmp/test-gauges"))
    assert values['allclear_verdict{verdict="degraded"}'] == values["allclear_check_passive"] == 1
    assert values['allclear_finding{cause="link-down",severity="warning",node="node1"}'] == 1


def test_a_passive_check_blames_no_healthy_server(here, tmp_path):
    for path in sorted(SERVER.parent.glob("*-*.json")):
        if here(f"allclear check --from {path} --json").report["verdict"] != "clear":
            continue
        snapshot = json.loads(path.read_text())
        survey = {"allclear_snapshot": 1, "request": {"passive": True}, "nodes": snapshot["nodes"]}
        (tmp_path / "survey").write_text(json.dumps(survey))
        report = here(f"allclear check --from survey --baseline {path} --json").report
        assert (report["verdict"], report.faults, report["changes"]) == ("unknown", [], []), path


def test_gauges_are_valid_whatever_a_node_reports(here, tmp_path):
    hostile = json.dumps('a"} 1\nb\\')[1:-1]
    (tmp_path / "odd").write_text(CROSSED.read_text().replace(FABRIC, hostile))
    for snapshot in ("odd", SERVER):
        outcome = here(f"allclear check --from {snapshot} --json --prometheus out.prom")
        checked = here("promtool check metrics < out.prom; ls")
        assert (checked.out, checked.err) == ("odd\nout.prom\n", "")
        values = gauges((tmp_path / "out.prom").read_text())
        first = outcome.report["measurements"][0]
        series = f'allclear_bus_bandwidth_bytes_per_second{{engine="{first["engine"]}",collective="all_reduce"}}'
        assert values[series] == pytest.approx(first["busbw"] * 1e9, rel=1e-4)
        assert values[f'allclear_verdict{{verdict="{outcome.report["verdict"]}"}}'] == 1
