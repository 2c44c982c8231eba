"""The manual is true."""

import re

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_commands_of_the_readme(lab):
    cluster = lab("nodes spark1 spark2\ncable */enp1s0f1np1 net=192.168.100.0/24")
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", PAGES[0].read_text(), flags=re.M | re.S)).splitlines()
    assert len(commands) >= 8
    for command in commands:
        assert cluster.sh(f"cd; ln -sf {ROOT}/run.sh {ROOT}/tests .; {command}").strip(), command


def test_every_option_is_in_the_manual(here):
    manual = "".join(page.read_text() for page in PAGES)
    for command in here("allclear completion --for ''").out.split():
        own_options = here(f"allclear {command} --help").out.split("As in nccl-tests")[0]
        assert {name for name in re.findall(r"--[a-z-]+", own_options) if name not in manual} <= {"--help"}, command


def test_the_readme_quotes_explain(here):
    command, quote = re.search(r"^\$ (allclear explain .*)\n([^`]*)", PAGES[0].read_text(), flags=re.M).groups()
    assert set(quote.splitlines()) <= set(here(f"cd {ROOT}; {command}").out.splitlines())


def test_every_field_of_a_check_is_defined(here):
    def fields(value):
        if isinstance(value, list):
            return set().union(*map(fields, value))
        if not isinstance(value, dict):
            return set()
        return set(value).union(*(fields(part) for name, part in value.items() if name not in ("env", "reasons")))

    defined = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", (ROOT / "docs/json.md").read_text()))))
    for path in (ROOT / "tests/machines/dgx-h100.json", *(ROOT / "tests/snapshots").glob("*.json")):
        assert fields(here(f"allclear check --from {path} --baseline {path} --json").report) - defined == set()


def test_the_gauges_and_alerts_of_the_monitoring_guide(here, tmp_path):
    guide = (ROOT / "docs/guides/monitoring.md").read_text()
    (tmp_path / "alerts.yml").write_text(re.search(r"```yaml\n(.*?)```", guide, flags=re.S)[1])
    assert "3 rules found" in here("promtool check rules alerts.yml").out
    source = (ROOT / "src/report/prometheus.cpp").read_text()
    assert set(re.findall(r"allclear_(\w+)", guide)) == set(re.findall(r'Gauge \w+\("(\w+)"', source))


def test_the_index_has_every_page():
    linked = {(ROOT / "docs" / path) for path in re.findall(r"\]\(([^)#]+)", (ROOT / "docs/README.md").read_text())}
    assert {page for page in PAGES if page.name != "README.md"} <= linked


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"^    .*", "", page.read_text(), flags=re.M)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            text = (page.parent / path if path else page).read_text()
            headings = [re.sub(r"[^\w -]", "", line).strip().lower() for line in text.splitlines() if line[:1] == "#"]
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings], (page, path, anchor)
