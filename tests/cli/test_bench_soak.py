"""bench --duration"""

import re

SHAPED = "use switch:3\nset */enp1s0f1np1 rate=200mbit"
SOAK = "allclear bench all_reduce $LAB_NODES -b 256K -e 256K --engine gloo --mpirun none"
ROW = r"^ +262144 .*  \d{4}-\d\d-\d\d \d\d:\d\d:\d\d$"


def start_soak(cluster, flags=""):
    """It goes on until it is stopped. A shell starts what it puts into the background with SIGINT ignored."""
    cluster.sh(f"(env --default-signal=INT {SOAK} --duration 600 {flags} > /tmp/test-out 2> /tmp/test-err & "
               "echo $! > /tmp/test-pid; wait $!; echo $? > /tmp/test-status) > /dev/null 2>&1 &")


def wait_for_more_rows(cluster, count):
    rows = "$(grep -c '^ ' /tmp/test-out)"
    cluster.until(f"[ {rows} -ge {int(cluster.sh(f'echo {rows}') or 0) + count} ]")


def stop_soak(cluster):
    cluster.sh("kill -INT $(cat /tmp/test-pid)")
    cluster.until("test -s /tmp/test-status")
    assert cluster.sh("cat /tmp/test-status") == "130\n"
    cluster.assert_nothing_left()


def test_it_ends_by_itself_with_times_and_a_summary(lab):
    report = lab(SHAPED).run(f"{SOAK} --duration 1.5 --json").report
    times = [each["time"] for each in report["measurements"]]
    assert len(times) == 2 * report["soak"]["rows"] >= 2 and times == sorted(times)
    assert 0 < report["soak"]["busbw"]["least"] <= report["soak"]["busbw"]["most"] < 0.03  # 200 Mbit/s.
    assert report["soak"]["flaps"] == []


def test_a_flap_is_named_with_its_node_also_after_ctrl_c(lab):
    cluster = lab(SHAPED)
    start_soak(cluster, "--save /tmp/test-saved")
    wait_for_more_rows(cluster, 2)
    cluster.on("switch", "ip link set node2.enp1s0f1np1 down; sleep 1.2; ip link set node2.enp1s0f1np1 up")
    wait_for_more_rows(cluster, 2)
    stop_soak(cluster)
    table = cluster.sh("cat /tmp/test-out")
    assert len(re.findall(ROW, table, re.M)) >= 4 and "# Soak: " in table, table
    report = cluster.run("cat /tmp/test-saved").report
    assert (report["verdict"], report.faults[0]) == ("degraded", ("link-down", ["node2"])), report
    assert {(flap["node"], flap["port"]) for flap in report["soak"]["flaps"]} == {("node2", "enp1s0f1np1")}
    assert min(dip["share"] for dip in report["soak"]["dips"]) < 0.7


def test_it_excludes_what_would_say_otherwise(here):
    for flags, words in ("-N 3", "--duration says already"), ("--tune", "--tune"):
        outcome = here(f"allclear bench all_reduce --duration 1 {flags}")
        assert outcome.status == 2 and words in outcome.err, outcome
