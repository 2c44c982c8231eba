#!/usr/bin/env bash
# man_page.sh EXECUTABLE OUTPUT: writes allclear(1) from the executable's own help.
set -euo pipefail

# A dot or a quote that comes to stand at the start of a line would begin a request.
as_roff() { sed -E -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/(^| )([.'])/\\1\\\\\\&\\2/g"; }

{
  cat <<END
.TH ALLCLEAR 1 "" "$("$1" --version)"
.SH NAME
allclear \\- make a GPU cluster communicate, and name the cause when it can't
.SH SYNOPSIS
.B allclear
.I COMMAND
.RI [ HOST ...]
.RI [ OPTION ...]
.SH DESCRIPTION
The nodes need ssh and nothing else. Start with
.BR "allclear check node1 node2" .
A HOST is [user@]name[:ssh\\-port], an address, or a range such as node[01\\-16].
With none, they are those of the Slurm allocation, of ALLCLEAR_HOSTS, or of allclear setup; or else this machine.
.SH COMMANDS
END
  for command in $("$1" completion --for ''); do
    echo ".SS allclear $command"
    # The examples keep their lines, and each option becomes a tagged paragraph.
    "$1" "$command" --help | as_roff | sed -E \
      -e '/^Examples:$/,/^$/{s/^Examples:$/.PP\n&\n.nf/; s/^$/.fi/; b}' \
      -e 's/^[A-Z][A-Za-z\\ -]*:( .*)?$/.PP\n&/' -e 's/^  ([^ ]+( [^ ]+)*) */.TP\n\1\n/' -e 's/^ +//' | sed '/^$/d'
  done
  cat <<'END'
.SH EXIT STATUS
0 for the verdicts clear and usable, 1 for degraded and broken, 2 for wrong usage.
.B run
passes on the job's status, and
.B explain
exits with 0 whenever it could read its input.
.SH FILES
.TP
~/.cache/allclear
The agent, on each node. It can be deleted at any time.
.TP
~/.config/allclear/hosts
The hosts that setup has remembered.
.TP
~/.config/allclear/tuned.json
What bench \-\-tune has found.
.SH SEE ALSO
The manual, in share/doc/allclear/docs of the installation.
END
} >"$2"
