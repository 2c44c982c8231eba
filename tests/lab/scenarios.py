"""Scenarios that several tests share, besides those built into the lab."""

RENAMED = """management eno1 172.20.4.0/22
ports ens3f0 ens3f1
nodes gpu[07-09] head:2200
switch leaf */ens3f0 net=10.77.0.0/24"""

# A rule against every new connection but ssh's.
DROP = "tcp flags & (syn|ack) == syn tcp dport != { 22, 2200 } drop"

# On a fast link a stream is over too soon to be caught at work.
SLOW = "\nset */*f1np1 rate=400mbit"
NO_IPV6 = "\nsysctl * net.ipv6.conf.*.disable_ipv6=1"
