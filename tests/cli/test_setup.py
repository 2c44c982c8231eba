"""setup, with real sshd, ssh-keygen and ssh-copy-id, and the hosts that it remembers."""

import pytest
from first_contact import PASSWORD, make_strangers, on_terminal

STATE = "find ~/.ssh ~/.config -type f -printf '%p %T@ %s\\n' 2>/dev/null | sort"


def state_of(cluster):
    return [cluster.on(node, STATE) for node in cluster.nodes]


def test_first_contact(lab):
    cluster = make_strangers(lab("crossed"))
    hosts = "node1 node2:2222"
    assert cluster.check(hosts)["findings"][0]["fix"][0].endswith(f"allclear setup {hosts}")

    for refusal in (f"allclear setup {hosts}", on_terminal(f"allclear setup {hosts}", Trust="no")):
        assert cluster.run(refusal).status == 1
        assert state_of(cluster) == ["", ""]
    assert cluster.run(on_terminal(f"allclear setup {hosts}", Trust="y", Make="")).status == 1
    assert cluster.sh("ls ~/.ssh") == "known_hosts\n"
    cluster.sh("rm ~/.ssh/known_hosts")

    out = cluster.sh(on_terminal(f"allclear setup {hosts}", Trust="yes", Make="y", password=PASSWORD))
    assert cluster.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1] in out
    assert cluster.on("node2", "cat ~/.ssh/authorized_keys") == cluster.sh("cat ~/.ssh/id_ed25519.pub")

    before = state_of(cluster)
    assert "can already reach" in cluster.sh(f"allclear setup {hosts}")
    assert state_of(cluster) == before

    outcome = cluster.run("allclear run -- hostname")
    assert sorted(outcome.out.split()) == ["node1", "node2"]
    assert outcome.err == "allclear: using node1 and node2:2222, which setup remembered\n"
    cluster.assert_nothing_left()


def test_nothing_is_overwritten(lab):
    cluster = make_strangers(lab("switch:3"))
    cluster.sh("""mkdir -m 700 ~/.ssh; ssh-keygen -q -t ecdsa -N '' -f ~/.ssh/id_ecdsa
        printf 'node3 %s' "$(cat ~/.ssh/id_ecdsa.pub)" > ~/.ssh/known_hosts""")
    known = cluster.sh("cat ~/.ssh/known_hosts")

    outcome = cluster.run("setsid -w allclear setup node2 --yes")
    assert outcome.status == 1 and "no terminal to ask for its password" in outcome.err
    assert "Failed password" not in cluster.sh("cat $LAB_DIR/node2/sshd.log")
    assert cluster.run(on_terminal("allclear setup node2 --yes", password="wrong")).status == 1

    outcome = cluster.run(on_terminal("allclear setup $(id -un)@node2 node3 --yes", password=PASSWORD))
    assert outcome.status == 1 and "The host key of node3 has changed" in outcome.out
    assert cluster.sh("cat ~/.ssh/known_hosts").startswith(known + "\nnode2 ")
    assert cluster.sh("ls ~/.ssh/id_*; ls ~/.config; true") == "/run/home/.ssh/id_ecdsa\n/run/home/.ssh/id_ecdsa.pub\n"
    assert cluster.sh("ssh node2 hostname") == "node2\n"


def test_which_hosts_are_used(lab):
    cluster = lab("switch:3")

    def hosts(command):
        return sorted(cluster.sh(f"{command} -- hostname").split())

    cluster.sh("allclear setup 'node[2-3]'")
    assert "still use node2 and node3" in cluster.sh("allclear setup node1")
    assert hosts("allclear run") == ["node2", "node3"]
    assert hosts("allclear run node1") == ["node1"]
    assert hosts("ALLCLEAR_HOSTS='node[1-2]' allclear run") == ["node1", "node2"]
    assert hosts("ALLCLEAR_HOSTS=node2 SLURM_JOB_ID=1 SLURM_JOB_NODELIST=node3 allclear run --ssh") == ["node3"]
    assert hosts("SLURM_SCRIPT_CONTEXT=prolog_slurmd allclear run") == ["node1"]

    cluster.sh("allclear setup node2 --yes")
    assert hosts("allclear run") == ["node2"]
    cluster.sh("echo 'node2 slots=x' > ~/.config/allclear/hosts")
    assert "allclear/hosts:1:" in cluster.run("allclear check").err
    cluster.sh("allclear setup --forget")
    assert hosts("allclear run") == ["node1"]


@pytest.mark.parametrize("command, complaint", [
    ("allclear setup", "name the hosts"),
    ("allclear setup pod/a", "need ssh"),
    ("ALLCLEAR_HOSTS='a[' allclear check", "ALLCLEAR_HOSTS"),
    ("allclear check pod/a localhost", "write pod/localhost"),
    ("allclear check --namespace a", "--pods"),
    ("allclear check --pods ''", "needs a value"),
    ("allclear fix --pods a=b --apply", "need ssh"),
    ("PATH=$(dirname $(which allclear)) allclear check --pods a=b", "kubectl: not found"),
])
def test_wrong_usage(here, command, complaint):
    outcome = here(command)
    assert outcome.status == 2 and complaint in outcome.err
