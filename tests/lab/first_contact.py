"""Turns a lab into machines that have never met: no login key, no known host, and a password."""

import shlex
import sys

from harness import ROOT

PASSWORD = "secret"
PASSWORD_HASH = "$5$lab$wXIpw/O7Hg5SGTm4u/NdRKsLGt7l6A6xX1eCOj/3Xw7"


def make_strangers(cluster):
    # These files are mounted on all nodes, so they are rewritten in place.
    cluster.sh(f"""accounts=$(sed 's|:\\*:|:{PASSWORD_HASH}:|' /etc/passwd); echo "$accounts" > /etc/passwd
        sed -i 's/^PasswordAuthentication no/PasswordAuthentication yes\\nPermitRootLogin yes/' /etc/ssh/sshd_config""")
    for node in cluster.nodes:
        cluster.on(node, "rm -r ~/.ssh; kill -HUP $(pgrep -P 1 -x sshd)")
        cluster.until(f"[ $(grep -c 'listening on 0.0.0.0' $LAB_DIR/{node}/sshd.log) = 2 ]")
    return cluster


def on_terminal(command, **answers):
    """A script that runs the command on a terminal. Each question that has one of the words gets its answer."""
    pairs = [f"{word}={answer}" for word, answer in answers.items()]
    return f"{sys.executable} {ROOT}/tests/lab/terminal.py {shlex.join(pairs)} -- {command}"
