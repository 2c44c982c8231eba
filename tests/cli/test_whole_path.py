"""From two machines out of their boxes to a running job, one command a step."""

import re

from first_contact import PASSWORD, make_strangers, on_terminal
from harness import ROOT

# The cable joins port 1 of one to port 0 of the other, and neither has an address.
NEW_MACHINES = "nodes spark1 spark2\ncable spark1/enp1s0f1np1 spark2/enp1s0f0np0"


def test_from_passwords_and_a_crossed_cable_to_pytorch_and_ray(broken, pytorch):
    cluster = make_strangers(broken(NEW_MACHINES, visible=[pytorch]))
    cluster.sh(f"mkdir ~/job; cp {ROOT}/tests/programs/{{fit,ray_job}}.py ~/job")
    in_project = f"cd ~/job; export PATH={pytorch}/bin:$PATH;"

    cluster.sh(on_terminal("allclear setup spark1 spark2", Trust="y", Make="y", password=PASSWORD))
    assert [cause for cause, _ in cluster.check("").faults] == ["address-missing"]
    cluster.sh(on_terminal("allclear fix --apply", Run="y"))

    sent = cluster.sent("spark2", "enp1s0f0np0")
    out = cluster.sh(f"{in_project} allclear run --sync . -- torchrun fit.py")
    assert sorted(re.findall("rank . of.*", out)) == [f"rank {rank} of 2 has learnt 2.0" for rank in (0, 1)]
    assert cluster.sent("spark2", "enp1s0f0np0") - sent > 20 * 400_000  # The gradients of 20 steps.
    for node in cluster.nodes:
        cluster.on(node, "rm -rf /tmp/torch*")

    out = cluster.sh(f"{in_project} allclear run --ray -- python ray_job.py")
    expected = []
    for node, port in (("spark1", "enp1s0f1np1"), ("spark2", "enp1s0f0np0")):
        address = cluster.on(node, f"ip -4 -br address show {port}").split()[2].partition("/")[0]
        expected.append(f"{node} {address} {address} {port} token")
    assert sorted(out.splitlines()) == expected
    cluster.assert_nothing_left()
