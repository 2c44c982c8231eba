"""--html, --markdown and --redact."""

import json
import re
from html.parser import HTMLParser

from harness import ROOT

CROSSED = ROOT / "tests/snapshots/format1-crossed.json"
HOSTILE = "<script>alert(1)</script>\"'`](x)```\x1b[2J"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_page_has_its_drawings_and_loads_nothing(lab):
    cluster = lab("use switch:3\nset */enp1s0f1np1 rate=400mbit")
    cluster.check("$LAB_NODES --all-pairs --html /tmp/test-page --save /tmp/test-saved")
    text = cluster.sh("cat /tmp/test-page")
    page = Page(text)
    assert page.tags.count("svg") == 3 and not {"src", "href"} & page.attributes and "url(" not in text
    assert re.findall(r'rotate\(-90\)"[^>]*>([^<]*)', text) == ["node1", "node2", "node3"]
    assert "ceiling, " in page.text and "node3 to node1: " in page.text
    assert len(re.findall(r"Open MPI [^,]*, 3 ranks, [\d.]+ KiB, values correct", page.text)) >= 4
    assert cluster.sh("allclear check --from /tmp/test-saved --html /dev/stdout --exclude-list") == text


def test_only_the_culprit_is_red(lab):
    cluster = lab("use switch:4\nset */enp1s0f1np1 rate=400mbit\nset node3/enp1s0f1np1 rate=100mbit")
    cluster.check("$LAB_NODES --engine gloo --html /tmp/test-page")
    text = cluster.sh("cat /tmp/test-page")
    assert set(re.findall(r'<text [^>]*class="bad"[^>]*>([^<]*)', text)) == {"node3"}
    assert re.findall(r'<rect [^>]*class="bad"><title>\S+ of (\S+)', text) == ["node3"]


def test_what_a_node_said_stays_text(here, tmp_path):
    hostile = json.dumps(HOSTILE)[1:-1]
    (tmp_path / "saved").write_text(CROSSED.read_text().replace("enp1s0f0np0", hostile).replace("Debian", hostile))
    markdown = here("allclear check --from saved --html page --markdown").out
    page = Page((tmp_path / "page").read_text())
    assert "script" not in page.tags and "<script>alert(1)</script>" in page.text and "\x1b" not in page.text + markdown
    prose = re.sub(r"^(`{3,})text\n.*?^\1$", "", markdown, flags=re.M | re.S)
    assert markdown.startswith("## allclear") and "alert" in prose and not re.search(r"(?<!\\)[<\]]", prose)


def test_redaction_hides_every_name_and_keeps_the_diagnosis(lab):
    cluster = lab("crossed", user=True)
    real = cluster.check("$LAB_NODES --save /tmp/test-real", env="SOME_TOKEN=hunter2 NCCL_API_KEY=hunter2 "
                         "NCCL_SOCKET_IFNAME=enp1s0f1np1 NCCL_COMM_ID=192.168.100.1:5000")
    assert "hunter2" not in cluster.sh("cat /tmp/test-real")
    again = "allclear check --from /tmp/test-real --redact"
    shared = cluster.sh(f"{again} --save /tmp/test-shared --html /tmp/test-page; {again} --markdown; {again} --json;"
                        "cat /tmp/test-shared /tmp/test-page")
    secrets = {"node1", "node2", "192.168.100.0", "10.0.0.254"}
    for survey in (node["survey"] for node in real["nodes"]):
        secrets.add(survey["identity"]["boot_id"])
        for port in (each for each in survey["interfaces"] if each["name"] != "lo"):
            secrets |= {port["mac"], *(address.split("/")[0] for address in port["addresses"])}
    assert [word for word in secrets if re.search(rf"\b{re.escape(word)}\b", shared)] == []
    hidden = cluster.check("--from /tmp/test-shared")
    assert hidden.faults == [(cause, [name.replace("node", "host") for name in names])
                             for cause, names in real.faults] != []
    assert (hidden["verdict"], hidden["measurements"]) == (real["verdict"], real["measurements"])
    assert hidden["nodes"][1]["survey"]["system"]["user"] == "user1"
