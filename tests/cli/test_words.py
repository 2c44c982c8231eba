"""Help, suggestions, completion, and the shape of a report."""

import re

import pytest
from harness import ROOT

SNAPSHOTS = sorted(path for path in (ROOT / "tests").glob("[ms]*/*.json")
                   if path.parent.name in ("machines", "snapshots") and path.name != "expected.json")
COMPLETIONS = {
    "chec": "check",
    "check --basel": "check --baseline",
    "check --engine nv": "check --engine nvshmem",
    "check --json trai": "check --json trainer7",
    "check --from snap": "check --from snapshot.json",
    "check ops@trai": "check ops@trainer7",
    "run remem": "run remembered1",
    "bench reduce_s": "bench reduce_scatter",
    "explain --cause rdma-mem": "explain --cause rdma-memlock",
    "explain snap": "explain snapshot.json",
}


def test_help_has_examples_that_parse_and_fits_80_columns(here):
    general = here("allclear --help").out
    for command in here("allclear completion --for ''").out.split():
        text = here(f"allclear {command} --help").out
        assert f"\n  {command} " in general and text == here(f"allclear help {command}").out
        assert max(map(len, (general + text).splitlines())) <= 80 and not re.search("Excludes|Needs:", text), command
        examples = re.search(r"^Examples:\n((.+\n)+)", text, flags=re.M)
        assert examples, command
        for line in re.findall(rf"allclear {command} (.*)", examples[1]):
            for option in re.findall(r"(?<!\S)--[a-z-]+", line.split(" -- ")[0]):
                assert option in text.replace(examples[1], ""), line


@pytest.mark.parametrize("arguments, suggestion", [
    ("chekc node1", "did you mean check?"),
    ("doctor", "did you mean check?"),
    ("node1 node2", "name a command first"),
    ("check --jsno", "did you mean --json?"),
    ("check -json", "did you mean --json?"),
    ("check --host-file=hosts", "did you mean --hostfile?"),
    ("check --apply", "it belongs to fix"),
    ("check --frobnicate", "check has no option --frobnicate\n"),
    ("completion csh", "none of bash, zsh and fish"),
])
def test_a_slip_gets_a_suggestion(here, arguments, suggestion):
    outcome = here(f"allclear {arguments}")
    assert (outcome.status, outcome.out) == (2, "") and suggestion in outcome.err


@pytest.fixture
def home(tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host trainer7 train* 'trai;x'\r\n  Port 22\r\n")
    (tmp_path / ".config/allclear").mkdir(parents=True)
    (tmp_path / ".config/allclear/hosts").write_text("remembered1\n")
    (tmp_path / "snapshot.json").touch()
    return tmp_path


@pytest.mark.parametrize("shell, start, setup", [
    ("bash", "bash --norc -i", f"source {ROOT}/packaging/completion.bash"),
    ("zsh", "zsh -f -i", "bindkey -e; autoload compinit; compinit -u; source <(allclear completion zsh)"),
    ("zsh", "zsh -f -i", f"bindkey -e; cp {ROOT}/packaging/completion.zsh _allclear; fpath=(~ $fpath); "
                         "autoload compinit; compinit -u"),
], ids=["bash", "zsh", "zsh-installed"])
def test_the_tab_key(here, home, shell, start, setup):
    """Ctrl-A goes to the start of the completed line, which is then written down instead of run."""
    keys = "".join(f"allclear {typed}\t\x01echo >> completed \n" for typed in COMPLETIONS)
    (home / "keys").write_text(f"{setup}\n{keys}exit\n")
    here(f"HOME=$PWD XDG_CONFIG_HOME= TERM=xterm script -qc '{start}' /dev/null < keys")
    assert (home / "completed").read_text().splitlines() == [f"allclear {line}" for line in COMPLETIONS.values()], shell


def test_completion_in_fish(here, home):
    script = "".join(f"complete -C 'allclear {typed}'; " for typed in COMPLETIONS)
    offered = here(f'HOME=$PWD XDG_CONFIG_HOME= fish -c "source {ROOT}/packaging/completion.fish; {script}"').out
    assert [line.split("\t")[0] for line in offered.splitlines()] == [line.split()[-1] for line in COMPLETIONS.values()]


def test_reports_open_with_what_is_wrong_and_fit_80_columns(here):
    for path in SNAPSHOTS:
        text = here(f"allclear check --from {path}").out
        report = here(f"allclear check --from {path} --json").report
        assert not report.faults or report.faults[0][0] in text.strip().splitlines()[0], path
        assert not re.search(r" \d+\n +(ranks|MiB|GB/s)", text), path
        pasted = [line for finding in report["findings"] for line in finding["fix"]]
        too_long = [line.strip() for line in text.splitlines() if len(line) > 80]
        assert [line for line in too_long if "=" not in line and line.removeprefix("Fix: ") not in str(pasted)] == []
        assert not re.search(r"\b(HOSTS|NODES?|PORT|DEVICE|VARIABLE)\b|[{}]", " ".join(pasted)), path


def test_the_short_fix_comes_first_and_only_installed_libraries_are_shown(lab):
    cluster = lab("mtu")
    text = cluster.sh("allclear check $LAB_NODES --save /tmp/test-saved")
    assert "Fix: allclear fix node1 node2 --apply\n" in text
    assert "OMPI_MCA_btl_tcp_if_include" in text and "NCCL_" not in text
    assert "NCCL_SOCKET_IFNAME" in cluster.sh("allclear env --from /tmp/test-saved")
