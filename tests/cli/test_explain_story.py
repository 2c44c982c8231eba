"""What ended a job: its runs, tracebacks, endings and hangs."""

import json
import pickle

import pytest
from harness import ROOT

CASES = ROOT / "tests/cases"
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.\n"
TIME_LIMIT = "slurmstepd: error: *** JOB 7 ON a1 CANCELLED AT 2026-03-02T{} DUE TO TIME LIMIT ***\n"
FAILED = "srun: error: a1: task 0: Exited with exit code 1\n"
START = "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default\n"
DONE = "Training completed\n"
REPORT = ("ChildFailedError: \nRoot Cause (first observed failure):\n  host      : a1\n"
          "  rank      : 0 (local_rank: 0)\n  exitcode  : 1 (pid: 9)\n")


def steps(count):
    return "".join(f"2026-03-02 10:{step % 60:02}:00 step {step} loss 0.5\n" for step in range(count))


def traceback(exception, prefix="", outermost="<module>"):
    lines = ["Traceback (most recent call last):", f'  File "/job/fit.py", line 9, in {outermost}', "    run()",
             '  File "/env/lib/python3.12/site-packages/lib.py", line 3, in run', "    go()", exception.strip()]
    return "".join(f"{prefix}{line}\n" for line in lines)


@pytest.fixture
def explain(here, tmp_path):
    def run(log):
        (tmp_path / "job.log").write_text(log)
        return here("allclear explain --json job.log").report

    return run


def answer(report):
    return next(((each["cause"], each["confidence"]) for each in report["findings"] if each["severity"] == "error"),
                report["verdict"])


BUG = traceback("KeyError: 'a'")
STORIES = {
    "pbs time": (steps(3) + "=>> PBS: job killed: walltime 3620 exceeded limit 3600\n", ("time-limit", "observed")),
    "lsf reports first": ("TERM_RUNLIMIT: job killed after reaching LSF run time limit.\nExited with exit code 140.\n"
                          + steps(9) + traceback("KeyboardInterrupt"), ("time-limit", "observed")),
    "kubernetes memory": (steps(3) + "      Reason:       OOMKilled\n", ("host-out-of-memory", "observed")),
    "long silence": (steps(9) + TIME_LIMIT.format("13:40:00"), ("rank-stuck", "possible")),
    "another time zone": (steps(9) + TIME_LIMIT.format("12:08:20"), ("time-limit", "observed")),
    "crash, then the limit": (steps(3) + BUG + TIME_LIMIT.format("10:30:00"), ("rank-died", "likely")),
    "handled, then the limit": (traceback("OSError: no", outermost="log") + TIME_LIMIT.format("10:30:00"),
                                ("time-limit", "observed")),
    "after the limit": (TIME_LIMIT.format("10:30:00") + traceback(OUT_OF_MEMORY), ("time-limit", "observed")),
    "the signal before its reason": ("Received 15 death signal\n" + BUG + TIME_LIMIT.format("10:30:00"),
                                     ("time-limit", "observed")),
    "two reports of one node": (BUG + REPORT + traceback(OUT_OF_MEMORY) + REPORT, ("gpu-out-of-memory", "observed")),
    "the store's host ends first": (steps(3) + "[W302 10:30:20.7 TCPStore.cpp:1] failed to recv, got 0 bytes\n",
                                    "unknown"),
    "a kernel's log": ("a1 kernel: NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n" + "audit\n" * 900,
                       ("gpu-fault", "observed")),
    "a script's claim": (steps(3) + BUG + DONE, ("rank-died", "likely")),
    "late output": (traceback("KeyError: 'a'", "[rank1]: ") + steps(8) + FAILED, ("rank-died", "observed")),
    "a closing bar": (BUG + " 3%|  | 3/100 [00:03<00:22,  3.91it/s]\n", ("rank-died", "likely")),
    "outlived": (OUT_OF_MEMORY + steps(50) + BUG, ("rank-died", "likely")),
    "outlived by thousands": ((OUT_OF_MEMORY + steps(3)) * 3000 + OUT_OF_MEMORY, ("gpu-out-of-memory", "observed")),
    "amid one repeated line": (DONE * 200_000 + "cp: No space left on device\n" + "wait\n" * 99_999 + FAILED,
                               ("disk-full", "likely")),
    "a banner": ("NVIDIA driver on your system is too old\n" + BUG, ("rank-died", "likely")),
    "an unknown module": (traceback("ModuleNotFoundError: No module named 'acme'") + FAILED, ("rank-died", "possible")),
    "a known package": (traceback("ModuleNotFoundError: No module named 'optuna'"), ("library-missing", "likely")),
    "a server that is starting": (traceback("KeyboardInterrupt: terminated"), ("job-cancelled", "possible")),
    "a later attempt": (BUG + FAILED + steps(9) + "Received 1 death signal\n", ("job-cancelled", "likely")),
    "logged, then more work": (traceback("OSError: no", outermost="ask") + "a request\n" * 40, "unknown"),
    "a notebook": ("KeyError     Traceback (most recent call last)\nCell In[1], line 2\n" + "  3 x\n" * 99
                   + "KeyError: 'a'\n", ("rank-died", "likely")),
    "a wrapper": (traceback("KeyError: 'a'", "(Worker_TP1 pid=3) ERROR 03-02 10:00:00 [w.py:1] ", "work")
                  + traceback("RuntimeError: Engine core initialization failed. See root cause above."),
                  ("rank-died", "likely")),
    "a retry": (traceback("OSError: busy") + "retrying\n" + steps(1) + DONE, "clear"),
    "a restart": (START + BUG + FAILED + "3/3 attempts left; will restart worker group\n" + steps(5) + DONE, "clear"),
    "at exit": (steps(3) + DONE + "Exception ignored in: <function __del__>\n"
                + traceback("TypeError: x", outermost="__del__"), "unknown"),
    "a bad request": ("Application startup complete.\n" + traceback("ValueError: too long", outermost="serve"),
                      "unknown"),
    "a killed server": ("Application startup complete.\nKilled\n", ("rank-died", "possible")),
    "errors among tests": ("==== 3 passed, 2 errors in 4.1s ====\n", "unknown"),
    "a full disk": ("Total wall time: 0:10:00\ncp: error writing 'a': No space left on device\n",
                    ("disk-full", "likely")),
    "a lost node": (DONE + "allclear: a3 was lost (no answer for 10 s); ending the job\n", ("node-failed", "observed")),
    "an unknown error": (steps(3) + DONE + "upload: FATAL: no credentials\n", "unknown"),
    "work after success": (DONE + steps(2), "unknown"),
    "a possible line": ("ModuleNotFoundError: No module named 'apex'\n", "unknown"),
}


@pytest.mark.parametrize("story", STORIES)
def test_what_ended_the_job(explain, story):
    log, expected = STORIES[story]
    assert answer(explain(log)) == expected


def test_the_last_run_that_failed_is_judged_and_the_others_are_told(explain):
    runs = [traceback(OUT_OF_MEMORY) + FAILED, steps(2) + BUG + FAILED, steps(2) + DONE]
    report = explain("".join(START + run for run in runs))
    assert answer(report) == ("rank-died", "likely")
    assert [(run["start"], run["outcome"], run["judged"]) for run in report["runs"]] == [
        ("line 1", "failed", False), ("line 9", "failed", True), ("line 19", "succeeded", False)]


def test_each_rank_has_its_last_progress_and_its_end(explain):
    log = "".join(f"[rank{rank}]: step {step} loss 0.5\n" for step in range(3) for rank in range(2))
    ranks = explain(log + traceback("KeyError: 'a'", "[rank1]: "))["ranks"]
    assert [(each["last_progress"], each["end"]) for each in ranks] == [
        ("line 5: [rank0]: step 2 loss 0.5", None),
        ("line 6: [rank1]: step 2 loss 0.5", "line 12: [rank1]: KeyError: 'a'")]


@pytest.mark.parametrize("exception, advice", [
    ("KeyError: 'a'", "where the exception was raised"), ("FileNotFoundError: a", "working directory"),
    ("ModuleNotFoundError: No module named 'utils'", "PYTHONPATH"),
    ("ModuleNotFoundError: No module named 'torch'", "environment"),
    ("ImportError: cannot import name 'a' from 'b'", "defines that name"),
    ("requests.exceptions.HTTPError: 401", "internet"),
])
def test_the_advice_fits_the_exception_and_the_frame_is_the_users(explain, exception, advice):
    finding = explain(traceback(exception))["findings"][0]
    assert "/job/fit.py:9" in finding["summary"] and exception in finding["evidence"][0]
    assert len(finding["fix"]) == 1 and advice in finding["fix"][0]


def test_a_log_that_just_stops_gets_its_phase_and_a_command(explain):
    report = explain((CASES / "kinds/p2p-silent.log").read_text())
    assert report["stopped"]["phase"] == "NCCL connects the ranks"
    assert report["settle"] == "allclear check  # with the job's nodes"
    report = explain(steps(5))
    assert report["stopped"]["line"].startswith("line 5: ") and report["settle"].startswith("allclear inspect")


def test_a_row_is_read_around_nccls_own_lines(explain):
    log = ("  1073741824  268435456  float  sum  -1a1:7:7 [0] NCCL INFO Launch mode Parallel\n"
           "a1:8:8 [1] NCCL INFO Connected all trees\n  44646  24.05  45.10  0  44646  24.05  45.10  0\n")
    assert [table["busbw"] for table in explain(log)["measurements"]] == [45.1]


def test_a_directory_with_an_unread_log_is_not_clear(here):
    assert here("mkdir d; echo Training completed >d/a; allclear explain --json d").report["verdict"] == "clear"
    for unread in (r"printf '\x28\xb5\x2f\xfd' >d/b", "rm d/b; ln -s absent d/b"):
        assert here(f"{unread}; allclear explain --json d").report["verdict"] == "unknown"


@pytest.mark.parametrize("encode", [lambda dump: pickle.dumps(dump, 4), lambda dump: json.dumps(dump).encode()])
def test_dumps_that_python_has_written_again(here, tmp_path, encode):
    for path in (CASES / "watchdog/nccl-order-dumps").iterdir():
        (tmp_path / path.name).write_bytes(encode(pickle.loads(path.read_bytes())))
    finding = here("allclear explain --json comm_lib*").report["findings"][0]
    assert finding["ranks"] == [1] and "broadcast of 4 Float at /home/ml/job/train.py:28" in finding["summary"]


def test_a_pickle_that_would_run_code_or_blow_up_is_refused(here, tmp_path):
    nested = ["pg_config"]
    for _ in range(7):
        nested = [nested] * 99
    (tmp_path / "trace_0").write_bytes(pickle.dumps({"pg_config": nested}, 2))
    (tmp_path / "trace_1").write_bytes(pickle.dumps({"pg_config": print}, 2))
    gaps = here("timeout 5 allclear explain --json trace_0 trace_1").report["not_checked"]
    assert [gap["why"].split(" (")[0] for gap in gaps] == [
        "the pickle holds too many values", "the pickle holds more than plain data"]
