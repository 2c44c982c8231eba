"""GPU servers, replayed from the snapshots of tests/machines."""

import json
import re

import pytest
from harness import ROOT

MACHINES = ROOT / "tests/machines"
EXPECTED = json.loads((MACHINES / "expected.json").read_text())
MIB = 1 << 20


@pytest.fixture
def replay(here, tmp_path):
    def run(name, change, arguments="check --json"):
        snapshot = json.loads((MACHINES / f"{name}.json").read_text())
        change(snapshot)
        path = tmp_path / "changed.json"
        path.write_text(json.dumps(snapshot))
        out = here(f"allclear {arguments} --from {path}").out
        return json.loads(out) if "--json" in arguments else out
    return run


def causes(report):
    return {finding["cause"]: finding["nodes"] for finding in report["findings"]}


def gpus(snapshot, node):
    return snapshot["nodes"][node]["facts"]["gpus"]


def set_speed(snapshot, size, bus_bandwidth):
    trial = snapshot["collectives"][0]
    ranks = len(trial["ranks"])
    trial["bytes"] = size
    for rank in trial["ranks"]:
        rank["report"].update(bytes=size, seconds=size / (bus_bandwidth * 1e9) * 2 * (ranks - 1) / ranks)


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["snapshot"])
def test_a_server_gets_a_fair_verdict(here, case):
    source = f"--from {MACHINES / case['snapshot']}"
    report = json.loads(here(f"allclear check --json {source}").out)
    assert report["verdict"] in case["verdicts"], report["findings"]
    if "cause" in case:
        assert case["cause"] in causes(report)
    if "exclude" in case:
        assert here(f"allclear check --exclude-list {source}").out.strip() == case["exclude"]
    if "hcas" in case:
        settings = here(f"allclear env {source}").out
        assert "NCCL_IB_DISABLE=1" not in settings
        assert set(re.search(r"NCCL_IB_HCA='=(.*)'", settings)[1].split(",")) == set(case["hcas"])


def as_it_is(snapshot):
    pass


def one_node(snapshot):
    snapshot.update(nodes=snapshot["nodes"][:1], probe_rounds=[], links=[], rdma_links=[])
    trial = snapshot["collectives"][0]
    trial.update(participants=trial["participants"][:1], ranks=[rank for rank in trial["ranks"] if rank["node"] == 0])
    snapshot["collectives"] = [trial]


def of_a100(snapshot):
    for node in snapshot["nodes"]:
        for gpu in node["facts"]["gpus"]["devices"]:
            gpu.update(name="NVIDIA A100-SXM4-80GB", compute_capability=80, nvlinks=12, health={})
        for port in node["facts"]["rdma"]:
            port["rate_gbps"] = port.get("rate_gbps", 0) / 2


def one_a100_node(snapshot):
    of_a100(snapshot)
    one_node(snapshot)


# docs/bench.md names the sources.
@pytest.mark.parametrize("name, reshape, mebibytes, published", [
    ("aws-p5", as_it_is, 64, 209), ("aws-p5", as_it_is, 1024, 437), ("aws-p5", as_it_is, 16384, 487),
    ("dgx-h100", as_it_is, 8192, 370), ("dgx-h100", one_node, 8192, 480), ("dgx-h100", one_node, 16384, 460),
    ("dgx-h100", of_a100, 1024, 185), ("dgx-h100", of_a100, 8192, 189.6), ("dgx-h100", one_a100_node, 8192, 228),
    ("gb200-nvl72", one_node, 64, 551), ("gb200-nvl72", one_node, 8192, 680)])
def test_a_published_speed_passes_and_half_of_it_does_not(replay, name, reshape, mebibytes, published):
    def verdict_at(bus_bandwidth):
        def change(snapshot):
            reshape(snapshot)
            set_speed(snapshot, mebibytes * MIB, bus_bandwidth)

        return replay(name, change)["verdict"]

    assert (verdict_at(published), verdict_at(published / 2)) == ("clear", "degraded")


def test_cards_that_are_bridged_in_pairs_are_not_held_to_the_speed_of_the_network(replay):
    def bridge_in_pairs(snapshot):
        for node in range(2):
            for gpu in gpus(snapshot, node)["devices"]:
                gpu.update(name="NVIDIA H100 PCIe", nvlinks=12, health={"fabric_state": 0})
        set_speed(snapshot, 1024 * MIB, 20)

    assert replay("dgx-h100", bridge_in_pairs)["verdict"] == "clear"


def test_trays_of_one_nvlink_domain_that_use_the_network_are_degraded(replay):
    def join_by(model):
        def change(snapshot):
            for node in range(2):
                for gpu in gpus(snapshot, node)["devices"]:
                    gpu.update(name=model, domain={"cluster": "0a0b0c0d", "clique": 1})

        return change

    assert causes(replay("dgx-h100", join_by("NVIDIA GB200"))) == {"fabric-manager": ["n0", "n1"]}
    assert causes(replay("dgx-h100", join_by("NVIDIA B200"))) == {}


def test_a_pcie_card_without_a_bridge_lacks_no_nvlinks(replay):
    def bridge_one_pair(snapshot):
        for node in range(2):
            for place, gpu in enumerate(gpus(snapshot, node)["devices"]):
                gpu.update(name="NVIDIA H100 PCIe", nvlinks=12 if place < 2 else 0, health={"fabric_state": 0})

    assert "nvlink-down" not in causes(replay("dgx-h100", bridge_one_pair))


def test_a_gpu_with_some_links_down_is_named(replay):
    report = replay("dgx-h100", lambda snapshot: gpus(snapshot, 1)["devices"][3].update(nvlinks=16))
    assert causes(report) == {"nvlink-down": ["n1"]}
    assert "0000:4b:00.0" in report["findings"][0]["evidence"][0]


@pytest.mark.parametrize("fatal, expected", [(True, {"gpu-fault": ["n0"]}), (False, {})])
def test_an_nvlink_xid_counts_only_if_it_says_fatal(replay, fatal, expected):
    xid = {"device": "0000:1b:00", "number": 149, "age_seconds": 60, "called_fatal": fatal}
    assert causes(replay("hgx-b200-ib", lambda snapshot: gpus(snapshot, 0).update(xids=[xid]))) == expected


def test_a_node_whose_channels_lack_gpudirect_is_named(replay):
    def stage_on_the_second(snapshot):
        for rank in snapshot["collectives"][0]["ranks"]:
            rank["gpudirect"] = rank["node"] == 0

    report = replay("dgx-h100", stage_on_the_second)
    assert (report["verdict"], causes(report)) == ("degraded", {"gpudirect-off": ["n1"]})


def test_a_port_that_is_slow_on_one_node_stays_a_rail(replay):
    def slow_down(snapshot):
        snapshot["nodes"][1]["facts"]["rdma"][0]["rate_gbps"] = 100

    assert "'=mlx5_0," in replay("dgx-h100", slow_down, "env")


def test_one_gpu_is_judged_by_the_cards_that_are_nearest_to_it(replay):
    def put_behind_one_switch(cards):
        def change(snapshot):
            for node in snapshot["nodes"]:
                near = ["pci0000:10", "0000:10:01.0", "0000:11:00.0"]
                node["facts"]["gpus"]["devices"][0]["pci"]["bridges"] = near
                for place, port in enumerate(node["facts"]["rdma"]):
                    port["pci"]["bridges"] = near if place < cards else ["pci0000:80"]
            set_speed(snapshot, 256 * MIB, 22)
        return change

    assert replay("gen5-gpu-200g-cards-one-gpu", put_behind_one_switch(1))["verdict"] == "clear"
    assert replay("gen5-gpu-200g-cards-one-gpu", put_behind_one_switch(2))["verdict"] == "degraded"
