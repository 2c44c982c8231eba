"""bench measures as nccl-tests does, verifies, and judges."""

import csv
import re

import pytest
from harness import BUILD, MIB

BENCH = "allclear bench"
SHAPED = "use switch:3\nset */enp1s0f1np1 rate=200mbit"
FACTORS = {"all_reduce": 4 / 3, "all_gather": 2 / 3, "reduce_scatter": 2 / 3, "broadcast": 1, "reduce": 1,
           "alltoall": 2 / 3, "sendrecv": 1, "gather": 2 / 3, "scatter": 2 / 3}


def rows(outcome):
    assert outcome.status == 0, outcome
    return [line.split() for line in outcome.out.splitlines() if not line.startswith("#")]


def assert_every_collective(cluster, options):
    for name, factor in FACTORS.items():
        outcome = cluster.run(f"{BENCH} {name} $LAB_NODES -b 12K -e 600K -f 50 -n 1 -r 2 --json {options}")
        figures = outcome.report["measurements"]
        unchecked = name in ("alltoall", "sendrecv")
        assert [each["wrong"] for each in figures] == [0, None if unchecked else 0] * 2, (name, outcome.err)
        assert [each["bytes"] for each in figures[::2]] == [12288, 614400]
        assert all(each["busbw"] == pytest.approx(each["algbw"] * factor, abs=1e-5) for each in figures)
    cluster.assert_nothing_left()


def test_every_collective_through_mpi(lab, mpi):
    assert_every_collective(lab("switch:3", visible=mpi.visible), f"--mpirun {mpi.launcher}")


def test_every_collective_through_gloo(lab):
    assert_every_collective(lab("switch:3"), "--engine gloo --mpirun none")


@pytest.mark.parametrize("what, types", [
    ("all_reduce --engine gloo", 9), ("reduce_scatter --engine gloo -g 3", 9),
    ("all_reduce --mpirun mpirun.openmpi", 8), ("all_reduce --mpirun mpirun.mpich", 8)])
def test_all_types_and_operators(lab, what, types):
    table = rows(lab("healthy").run(f"{BENCH} {what} $LAB_NODES -b 512K -e 512K -n 1 -d all -o all"))
    assert len({(row[2], row[3]) for row in table}) == len(table) == types * 4
    assert {(row[8], row[12]) for row in table} == {("0", "0")}


def test_the_table_is_that_of_nccl_tests(here):
    outcome = here(f"{BENCH} build/all_gather_perf -b 8 -e 2M -f 64 -g 2 -w 2 -n 3 -m 2 -N 2 -z 1 -a 3 -d fp16")
    table = rows(outcome)
    assert [row[:5] for row in table] == [[str(size), str(size // 4), "half", "none", "-1"]
                                          for size in (0, 512, 32768, 2 * MIB)] * 2
    assert {len(line) for line in outcome.out.splitlines() if line[0] != "#"} == {118}
    assert "# Out of bounds values : 0 OK\n" in outcome.out
    assert len(re.findall(r"^#  Rank +\d Group  0 Pid +\d+ on +\S+ device", outcome.out, re.M)) == 2
    average = float(re.search(r"# Avg bus bandwidth +: (\S+)", outcome.out)[1])
    assert average == pytest.approx(sum(float(row[7]) + float(row[11]) for row in table) / 16, abs=0.01)


def test_csv_has_the_distribution_and_each_ranks_time(here):
    (first, second) = csv.DictReader(here(f"{BENCH} broadcast -b 1M -e 1M --csv").out.splitlines())
    assert (first["in_place"], second["in_place"], len(first["rank_times_us"].split())) == ("false", "true", 2)
    assert 0 < float(first["median_us"]) <= float(first["p99_us"]) and float(first["spread"]) >= 0


def test_a_spoiled_element_on_a_device_is_counted(here):
    outcome = here(f"STAND_IN='gpus=2 lossy_peers=1' LD_LIBRARY_PATH={BUILD}/stand_ins/cuda {BENCH} all_reduce -n 1")
    assert outcome.status == 1 and "# Out of bounds values : 2 FAILED" in outcome.out
    assert [line.split()[8] for line in outcome.out.splitlines() if line[0] != "#"] == ["2"]


def test_device_buffers_in_an_mpi_that_cant_take_them(lab):
    outcome = lab("healthy").run(f"LD_LIBRARY_PATH={BUILD}/stand_ins/cuda {BENCH} reduce $LAB_NODES --device-buffers")
    assert outcome.status == 1 and "error  mpi-not-cuda-aware (proved)" in outcome.out, outcome


def test_hccl_tests_command_line(here):
    path = BUILD / "stand_ins/ascend"
    table = rows(here(f"STAND_IN=npus=4 LD_LIBRARY_PATH={path} PATH={path}:$PATH "
                      f"{BENCH} all_reduce_test -p 3 -b 8K -e 32K -f 2 -d fp32 -o sum"))
    assert [(row[0], row[8]) for row in table] == [("8192", "0"), ("16384", "0"), ("32768", "0")]


def test_a_shaped_link_gives_a_ceiling_and_a_claimed_speed_gives_none(lab):
    command = f"{BENCH} all_gather $LAB_NODES -b 6M -e 6M -n 1 --json"
    report = lab(SHAPED).run(command).report
    assert report["verdict"] == "clear" and report["ceiling"]["busbw"] <= 0.03
    assert lab("healthy").run(command).report["ceiling"]["busbw"] is None


def test_gates(lab):
    cluster = lab("use healthy\nset */*f1np1 rate=400mbit")
    command = f"{BENCH} sendrecv $LAB_NODES -b 2M -e 2M -n 2"
    assert cluster.run(f"{command} --save /tmp/test-base --min-busbw 0.001").status == 0
    outcome = cluster.run(f"{command} --min-busbw 1")
    assert outcome.status == 1 and "below your --min-busbw" in outcome.out
    for node in cluster.nodes:
        cluster.on(node, "for port in enp1s0f1np1 enP2p1s0f1np1; do "
                         "tc qdisc replace dev $port root tbf rate 40mbit burst 64k latency 50ms; done")
    outcome = cluster.run(f"{command} --baseline /tmp/test-base")
    assert outcome.status == 1 and "2 of 2 figures are slower" in outcome.out
    baseline = cluster.sh("cat /tmp/test-base")
    assert cluster.run(f"{command} --baseline /tmp/test-base --save /tmp/test-base").status == 1
    assert cluster.sh("cat /tmp/test-base") == baseline
    cluster.sh(f"{command} --save /tmp/test-base; sed -i 's/\"time_us\": /&9/' /tmp/test-base")
    assert cluster.run(f"{command} --baseline /tmp/test-base").status == 0


def test_a_link_that_flaps_during_the_run(lab):
    cluster = lab(SHAPED)
    cluster.sh(f"({BENCH} all_reduce $LAB_NODES -b 2M -e 8M -f 2 -n 1; echo status) > /tmp/test-out & sleep 0")
    cluster.until("grep -q float /tmp/test-out")
    cluster.on("switch", "ip link set node2.enp1s0f1np1 down; ip link set node2.enp1s0f1np1 up")
    cluster.until("grep -q status /tmp/test-out")
    assert "node2: enp1s0f1np1 carrier_changes rose by 2" in cluster.sh("cat /tmp/test-out")


@pytest.mark.parametrize("arguments, words", [
    ("--engine mpi", "the engine differs: this run has mpi, and the baseline gloo"),
    ("--engine gloo -g 3", "the number of ranks differs: this run has 3, and the baseline 2"),
    ("--engine gloo -e 8K -f 2", "the size differs: this run has 8192 bytes, and the baseline 4096 bytes"),
])
def test_a_baseline_of_another_run_is_wrong_usage(here, arguments, words):
    command = f"CUDA_VISIBLE_DEVICES= {BENCH} all_reduce -b 4K -e 4K -n 1"
    outcome = here(f"{command} --engine gloo --save base > /dev/null; {command} {arguments} --baseline base")
    assert (outcome.status, outcome.out) == (2, "") and words in outcome.err


def test_a_tuning_result_is_used_with_a_notice_and_outlasts_that_of_another_engine(lab):
    cluster = lab("use healthy\nset */*f1np1 rate=200mbit")
    cluster.sh("mkdir -p ~/.config/allclear; cp tests/schedule/tuned-format1.json ~/.config/allclear/tuned.json")
    assert "# Tuning: " in cluster.sh(f"{BENCH} all_reduce $LAB_NODES -b 256K -e 256K --tune --tune-seconds 8")
    assert "NCCL_BUFFSIZE=33554432" in cluster.sh("allclear env $LAB_NODES")
    outcome = cluster.run("allclear run $LAB_NODES -- printenv NCCL_BUFFSIZE")
    assert outcome.out == "33554432\n" * 2 and "using what bench --tune found" in outcome.err


@pytest.mark.parametrize("command", ["check $LAB_NODES", "bench all_reduce $LAB_NODES -b 8M -e 8M -n 1"])
def test_one_pause_is_no_verdict(lab, command):
    cluster = lab("use switch:3\nset */enp1s0f1np1 rate=400mbit")
    cluster.sh(f"(allclear {command} --json > /tmp/test-out; echo $? > /tmp/test-status) & sleep 0")
    # Stopped again and again, so that no timing of the first ranks escapes it; later ranks run freely.
    cluster.on("node2", """until rank=$(pgrep -f '^allclear internal ran[k]'); do sleep 0.01; done
        while sleep 0.15 && kill -STOP $rank; do sleep 1.5; kill -CONT $rank; done 2> /dev/null; true""")
    cluster.until("test -s /tmp/test-status")
    assert cluster.run("cat /tmp/test-out").report["verdict"] == "clear"


def test_all_pairs_and_the_healthy_subset(lab):
    cluster = lab("use switch:4\nset */enp1s0f1np1 rate=400mbit\nset node3/enp1s0f1np1 rate=80mbit")
    report = cluster.check("$LAB_NODES --all-pairs --healthy /tmp/test-hosts --save /tmp/test-saved")
    assert (report.faults, report["healthy"]) == ([("link-slow", ["node3"])], ["node1", "node2", "node4"])
    assert len(report["pairs"]) == 12
    assert all(pair["bandwidth"] < 0.015 for pair in report["pairs"] if "node3" in pair.values())
    assert re.search(r"node3 +\d \d \. \d", cluster.run("allclear check --from /tmp/test-saved").out)
    assert cluster.check("--hostfile /tmp/test-hosts")["verdict"] == "clear"


@pytest.mark.parametrize("arguments, words", [
    ("hypercube", "is none of all_reduce"), ("all_reduce -R 1", "--local_register"),
    ("all_reduce -b 8B", "needs a size"),
    ("all_reduce -b 1G", "is more than -e"), ("all_reduce -d f8e4m3", "8-bit floats"),
    ("all_reduce -d int4", "is none of int8"), ("all_reduce -t 8", "-t 8"),
    ("all_reduce -G 2", "needs NCCL"), ("reduce -r 9", "only 2 ranks"), ("all_reduce -o avg", "has no avg"),
    ("all_reduce --baseline /dev/null", "is not a run"), ("all_reduce -K 1", "--per_iter_skip"),
])
def test_wrong_usage(here, arguments, words):
    outcome = here(f"CUDA_VISIBLE_DEVICES= {BENCH} {arguments}")
    assert (outcome.status, outcome.out) == (2, "") and words in outcome.err
