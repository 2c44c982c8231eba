"""The real sudo for the user nobody, with a PAM that knows the test's password."""

PASSWORD = "sesame"


def require_password(cluster, node):
    cluster.on(node, rf"""chmod -R a+rX ~; chmod 600 ~/.ssh/id_*; mount -t tmpfs -o mode=755 tmpfs /etc/pam.d
        mount -t tmpfs -o mode=755 tmpfs /etc/sudoers.d; echo 'nobody ALL=(ALL) ALL' > /etc/sudoers.d/test
        printf '#!/bin/sh\ngrep -qa {PASSWORD}\n' > /tmp/test-pam; chmod 755 /tmp/test-pam
        printf '%s\n' 'auth required pam_exec.so expose_authtok quiet /tmp/test-pam' \
          {{auth,account,session}}' required pam_permit.so' > /etc/pam.d/sudo""")


def answering(command, password):
    """A script that runs the command on a terminal, and types the password when it is asked for."""
    return ("rm -f /tmp/test-out; (until grep -qs Password /tmp/test-out; do sleep 0.1; done;"
            f" echo {password}) | script -qfec '{command}' /tmp/test-out")
