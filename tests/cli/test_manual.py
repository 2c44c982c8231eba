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


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"^    .*", "", page.read_text(), flags=re.M)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            text = (page.parent / path if path else page).read_text()
            headings = [re.sub(r"[^\w -]", "", line).strip().lower() for line in text.splitlines() if line[:1] == "#"]
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings], (page, path, anchor)
