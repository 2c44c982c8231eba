import gzip
import json
import re

import pytest
from harness import ROOT

CASES = ROOT / "tests/cases"
SAMPLES = ROOT / "tests/samples"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."


@pytest.fixture
def explain(here, tmp_path):
    def run(log, options=""):
        (tmp_path / "job.log").write_bytes(log if isinstance(log, bytes) else log.encode())
        outcome = here(f"allclear explain --json {options} < job.log")
        assert (outcome.status, outcome.err) == (0, "")
        return outcome.report

    return run


def root(report):
    return tuple(report["findings"][0][key] for key in ("cause", "confidence", "nodes"))


def timeout(rank, sequence=7, operation="ALLREDUCE"):
    return (f"[rank{rank}]:[E207 10:44:19.1 ProcessGroupNCCL.cpp:607] [Rank {rank}] Watchdog caught collective "
            f"operation timeout: WorkNCCL(SeqNum={sequence}, OpType={operation}, NumelIn=1, NumelOut=1)\n")


def nccl(node, *messages):
    return "".join(f"{node}:1:1 [0] NCCL INFO {message}\n" for message in messages)


def mistakes_in(report, case, strict):
    fair = [case["cause"], *case["also"]]
    confident = [each["cause"] for each in report["findings"] if each["confidence"] != "possible"]
    first = (report["findings"] or [{"ranks": [], "evidence": []}])[0]
    healthy = case["cause"] == "healthy"
    must_decide = not healthy and (case["decidable"] or strict)
    checks = {
        "a confident wrong cause": not set(confident) <= set(fair),
        "confident without grounds": confident and not case["decidable"],
        "a fault in a healthy log": healthy and report.faults,
        "clear, but failed": not healthy and report["verdict"] == "clear",
        "the first cause": must_decide and not [cause for cause, _ in report.faults[:1] if cause in fair],
        "the verdict": report["verdict"] != case.get("verdict", report["verdict"]),
        "the rank": "rank" in case and first["ranks"] != [case["rank"]],
        "the quote": case.get("quote", "") not in "\n".join(first["evidence"]),
    }
    return [f"{case['log']}: {what}" for what, wrong in checks.items() if wrong]


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in CASES.glob("*/index.json")))
def test_logs_with_known_causes(here, folder):
    mistakes = []
    for case in json.loads((CASES / folder / "index.json").read_text()):
        outcome = here(f"allclear explain --json {CASES / folder / case['log']}")
        assert (outcome.status, outcome.err) == (0, "")
        mistakes += mistakes_in(outcome.report, case, strict=folder == "founding")
    assert mistakes == []


def test_candidates_come_with_the_command_that_settles_them_and_noise_is_called_harmless(here):
    text = here(f"allclear explain {CASES}/founding/f001.log").out
    assert re.findall(r"(\S+) \(possible\)", text)[:3] == ["subnet-ambiguous", "firewall", "interface-wrong"]
    assert "allclear check 169.254.77.142 169.254.203.18 --engine mpi" in text
    assert re.search(r"harmless +This comes from the X server", text)
    assert "pasted-typography" not in text


def test_one_cause_outranks_a_thousand_symptoms(explain):
    log = "".join(timeout(rank) for rank in range(1024) if rank != 700)
    report = explain(log + f"gpu88: [rank700]: {OUT_OF_MEMORY}\n")
    assert report.faults == [("gpu-out-of-memory", ["gpu88"])]
    assert report["first_failure"] == {"rank": 700, "node": "gpu88"}
    assert report["findings"][0]["evidence"] == [f"line 1024: gpu88: [rank700]: {OUT_OF_MEMORY}"]


@pytest.mark.parametrize("odd_one, expected", [
    ("", ("rank-died", "possible")),
    (timeout(700, sequence=6), ("collective-mismatch", "possible")),
    (timeout(700, operation="BROADCAST"), ("collective-mismatch", "likely")),
])
def test_the_rank_that_is_silent_behind_or_elsewhere_is_named(explain, odd_one, expected):
    report = explain("".join(odd_one if rank == 700 else timeout(rank) for rank in range(1024)))
    assert root(report)[:2] == expected
    assert report["findings"][0]["ranks"] == [700]


def test_lines_are_combined(explain):
    versions = "".join(nccl(node, f"NCCL version 2.{minor}.3") for node, minor in (("a1", 21), ("a2", 18), ("a3", 21)))
    assert root(explain(versions)) == ("nccl-version-mismatch", "likely", ["a2"])
    bridge = nccl("a1", "Bootstrap : Using virbr0:10.9.0.1<0>")
    assert explain(bridge)["findings"] == []
    refused = "a2:1:1 [0] NCCL WARN Connect to 10.9.0.1<4711> failed : Connection refused\n"
    assert root(explain(bridge + refused)) == ("interface-wrong", "likely", ["a1"])
    sockets = nccl("a1", "Channel 00/0 : 0[0] -> 1[0] [send] via NET/Socket/0")
    assert explain(sockets)["findings"] == []
    assert explain("mlx5_0 port 1 ==> eth1 (Up)\n" + sockets).faults == [("rdma-unused", ["a1"])]


def test_a_version_without_a_prefix_belongs_to_the_line_above(explain):
    log = "".join(nccl(node, "cudaDriverVersion 12000") + f"NCCL version 2.{minor}.3+cuda12.0\n"
                  for node, minor in (("a1", 19), ("a2", 14), ("a3", 19)))
    assert root(explain(log)) == ("nccl-version-mismatch", "likely", ["a2"])


@pytest.mark.parametrize("joined, answer", [(3, ("rank-missing", "likely")), (12, ("leftover-processes", "possible"))])
def test_a_barrier_with_too_few_or_too_many(explain, joined, answer):
    log = ("RuntimeError: Timed out initializing process group in store based barrier on rank: 1, for key: k:1 "
           f"(world_size=8, worker_count={joined}, timeout=0:30:00)\n")
    assert root(explain(log))[:2] == answer


def test_a_second_interface_is_no_error_before_anything_fails(explain):
    sockets = "NET/Socket : Using [0]eth0:10.0.0.1<0> [1]docker0:172.17.0.1<0>"
    log = nccl("a1", sockets, "0 -> 1 [send] via NET/Socket/0")
    assert [(each["cause"], each["severity"]) for each in explain(log)["findings"]] == [("interface-wrong", "note")]
    assert explain(log + timeout(0))["findings"][0]["severity"] == "error"


def test_a_killed_rank_explains_its_peers_retries(explain):
    retries = ("a1:1:1 [0] NCCL WARN NET/IB: Got completion from peer 10.0.0.2<1> with status=12 opcode=0 "
               "localGid ::ffff:10.0.0.1 remoteGids::ffff:10.0.0.2\n")
    killed = ("Root Cause (first observed failure):\n  host      : a2\n  rank      : 9 (local_rank: 1)\n"
              "  exitcode  : -9 (pid: 1)\n")
    assert root(explain(retries)) == ("rdma-unreachable", "likely", ["a1"])
    assert root(explain(retries + killed)) == ("rank-died", "likely", ["a2"])


def test_a_variable_that_mpirun_leaves_behind(explain):
    paste = "$ export LD_LIBRARY_PATH=/opt/lib\n$ mpirun -np 2 \\\n -H a1,a2 {} ./job\n"
    failure = "./job: error while loading shared libraries: libx.so: cannot open shared object file\n"
    assert root(explain(paste.format("") + failure))[:2] == ("env-not-forwarded", "likely")
    assert root(explain(paste.format("\\\n -x LD_LIBRARY_PATH") + failure))[0] == "library-missing"


def test_a_crossed_cable_shows_in_two_listings(explain):
    def listing(node, first, second):
        return f"ops@{node}:~$ ibdev2netdev\nmlx5_0 port 1 ==> eth0 ({first})\nmlx5_1 port 1 ==> eth1 ({second})\n"

    assert explain(listing("a1", "Up", "Down") + listing("a2", "Up", "Down"))["findings"] == []
    crossed = listing("a1", "Up", "Down") + listing("a2", "Down", "Up")
    assert explain(crossed).faults == [("interface-unknown", ["a1", "a2"])]
    assert explain(crossed + "$ export NCCL_SOCKET_IFNAME=eth1\n").faults == [("interface-unknown", ["a1"])]


def test_listed_addresses_count_only_once_a_connection_has_failed(explain):
    def port(index, name, address, mtu=9000):
        return f"{index}: {name}: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu {mtu}\n    inet {address}/24 scope global\n"

    failure = "WARNING: Open MPI failed to TCP connect to a peer MPI process.  This\n"
    first = port(2, "eth1", "10.0.0.1")
    assert explain(first + port(3, "eth2", "10.0.0.2"))["findings"] == []
    for second, cause in [(port(3, "eth2", "10.0.0.2"), "subnet-ambiguous"),
                          (port(3, "eth2", "10.0.1.2"), "firewall"),
                          (port(2, "ens1", "10.0.0.2"), "firewall"),
                          (port(2, "eth1", "10.0.0.2", mtu=1500), "mtu-mismatch")]:
        assert root(explain(failure + first + second))[:2] == (cause, "possible")


def test_a_line_that_would_explain_a_failure_is_noted_unless_the_log_rules_it_out(explain):
    taken = "listen tcp 0.0.0.0:29500: address already in use\n"
    assert [each["severity"] for each in explain(taken)["findings"]] == ["note"]
    assert explain(taken + "[Gloo] Rank 0 is connected to 1 peer ranks.\n")["findings"] == []


def test_what_the_job_outlived_is_no_error(explain):
    assert explain(OUT_OF_MEMORY + "\nstep 2 loss 0.5\nTraining completed\n")["verdict"] == "clear"
    assert explain("step 2 loss 0.5\n" + OUT_OF_MEMORY)["verdict"] == "broken"


@pytest.mark.parametrize("log", [b"", b"hello\n", bytes(range(256)) * 99, b"Traceback (most recent call last):\n"])
def test_nothing_recognised_is_unknown(explain, log):
    report = explain(log)
    assert (report["verdict"], report["findings"]) == ("unknown", [])


@pytest.mark.parametrize("sample, speed, verdict, cause, bandwidth", [
    ("nccl-tests-oldest", "400G", "clear", None, 9.59),
    ("nccl-tests-old", "100G", "clear", None, 11.39),
    ("nccl-tests-new", "200Gb/s", "clear", None, 23.39),
    ("nccl-tests-new", "400", "degraded", "link-slow", 23.39),
    ("nccl-tests-sockets", "200G", "degraded", "rdma-unused", 1.9),
    ("nccl-tests-wrong-values", "200G", "broken", "p2p-broken", 6.09),
    ("nccl-tests-truncated", "200G", "unknown", None, 25.68),
    ("hccl-test", "200G", "clear", None, None),
    ("hccl-test", "800G", "degraded", "link-slow", None),
    ("hccl-test-failed", "200G", "broken", "unexplained", None),
])
def test_tables(explain, sample, speed, verdict, cause, bandwidth):
    report = explain((SAMPLES / f"{sample}.txt").read_bytes(), f"--link-speed {speed}")
    assert (report["verdict"], report["measurements"][0]["busbw"]) == (verdict, bandwidth)
    assert [name for name, _ in report.faults] == [cause] * bool(cause)


FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "gzip": lambda text: gzip.compress(text[:999].encode()) + gzip.compress(text[999:].encode()),
    "colours": lambda text: text.replace("out", "\x1b[1;31mout\x1b[0m"),
    "progress": lambda text: text.replace("[rank1]", " 5%|#  | 1/20\r[rank1]"),
    "invalid": lambda text: text.encode().replace(b"GiB", b"\xff\xc3"),
    "docker": lambda text: "".join(json.dumps({"log": line}) + "\n" for line in text.splitlines(True)),
    "one-line": lambda text: "x" * 5_000_000 + "\r" + text.replace("\n", "\r"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_forms_that_logs_come_in(explain, form):
    report = explain(FORMS[form]((CASES / "gpu/g005.log").read_text()))
    assert (root(report)[:2], report["first_failure"]["rank"]) == (("gpu-out-of-memory", "observed"), 1)


@pytest.mark.parametrize("prefix, rank, node", [
    ("[1,3]<stderr>:", 3, None), ("[prterun-a1-7@1,3]<stderr>: ", 3, None), (" 3: ", 3, None), ("[3] ", 3, None),
    ("[default3]:", 3, None), ("[3 gpu2] ", 3, "gpu2"), ("gpu2: [rank3]: ", 3, "gpu2"),
    ("(RayWorkerWrapper pid=7, ip=10.0.0.2) ", None, "10.0.0.2"), ("[2026-03-02 01:00:21 DP0 TP3 EP3] ", 3, None),
    ("(Worker_TP3_EP3 pid=7) ", 3, None), ("(VllmWorker rank=3 pid=7) ", 3, None),
])
def test_launchers_prefixes(explain, prefix, rank, node):
    assert explain(prefix + OUT_OF_MEMORY)["first_failure"] == {"rank": rank, "node": node}


def test_a_directory_is_read_by_the_clock(here, tmp_path):
    (tmp_path / "logs/deep").mkdir(parents=True)
    (tmp_path / "logs/deep/rank0.err").write_text(f"2025-01-02 10:00:09 {OUT_OF_MEMORY}\n")
    (tmp_path / "logs/rank5.err.gz").write_bytes(gzip.compress(f"2025-01-02 10:00:01 {OUT_OF_MEMORY}\n".encode())[:-4])
    (tmp_path / "logs/weights.bin").write_bytes(bytes(range(256)) * 9)
    report = here("mkfifo logs/pipe; ln -s .. logs/loop; allclear explain --json logs").report
    assert report["findings"][0]["ranks"] == [5, 0]
    assert [gap["what"] for gap in report["not_checked"]] == ["the end of logs/rank5.err.gz", "1 file"]


def test_a_log_reaches_neither_the_terminal_nor_a_fix(here, tmp_path):
    (tmp_path / "log").write_text("\x1b]0;x\a\x9b2J\u202e\b ssh: connect to host $(id) port 22: Connection refused\n")
    for option in ("", "--json"):
        assert not re.search("[\x1b\a\x9b\u202e\b]", here(f"allclear explain {option} log").out)
    finding = here("allclear explain --json log").report["findings"][0]
    assert finding["cause"] == "ssh-unreachable" and "$(id)" not in "".join(finding["fix"])


def test_own_causes(here, explain, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/quota.toml").write_text(
        'meaning = "The quota is used up."\nfixes = [{ do = "Clean {volume}." }]\n'
        "[[signature]]\npattern = '(?i)quota of (?P<volume>\\w+)'\nmatches = ['quota of x']\n")
    (tmp_path / "own/firewall.toml").write_text("[[signature]]\npattern = 'denied by site policy'\n")
    assert explain("Quota of home", "--causes own")["findings"][0]["fix"] == ["Clean home."]
    assert root(explain("denied by site policy", "--causes own"))[0] == "firewall"
    (tmp_path / "own/firewall.toml").write_text("[[signature]]\npattern = 'a('\n")
    outcome = here("allclear explain --causes own")
    assert outcome.status == 2 and "own/firewall.toml: the pattern 'a(' is not valid" in outcome.err


@pytest.mark.parametrize("text, message", [
    ("a." * 300_000 + "a = 1", "256 dots"),
    ("[" + "a." * 300_000 + "a]", "256 dots"),
    ("a = " + ("[\n{" + "a." * 200 + "a = ") * 2000, "nested"),
], ids=["key", "table", "nesting"])
def test_a_cause_file_cannot_nest_without_bound(here, tmp_path, text, message):
    (tmp_path / "deep.toml").write_text(text)
    outcome = here("timeout 5 allclear explain --causes . /dev/null")
    assert outcome.status == 2 and "deep.toml: line " in outcome.err and message in outcome.err


@pytest.mark.parametrize("arguments, message", [
    ("absent.log", "absent.log: No such file"),
    ("--cause memlock", "the nearest are rdma-memlock"),
    ("--link-speed fast", "such as 200G"),
    ("--causes absent", "no directory with .toml files"),
    (r"<(printf '\x28\xb5\x2f\xfd')", "zstdcat"),
])
def test_bad_input(here, arguments, message):
    outcome = here(f"allclear explain {arguments}")
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


def test_the_pages_of_causes_are_the_manual(here):
    manual = (ROOT / "docs/causes.md").read_text()
    assert here("allclear explain --cause all").out == manual
    page = here("allclear explain --cause rdma-memlock").out
    assert page in manual and "--ulimit memlock=-1" in page


def test_run_explains_a_failed_job_and_only_that(lab):
    nodes = lab("healthy")
    job = "allclear run $LAB_NODES --per-node 1 -- sh -c 'test $RANK = 0 || {{ echo {} >&2; exit {}; }}'"
    failed = nodes.run(job.format(OUT_OF_MEMORY, 3))
    assert (failed.status, failed.out) == (3, "")
    assert "gpu-out-of-memory (observed)" in failed.err and "rank 1 on node2: torch.Out" in failed.err
    assert "Fix:" not in nodes.run(job.format("oops", 3)).err + nodes.run(job.format(OUT_OF_MEMORY, 0)).err
