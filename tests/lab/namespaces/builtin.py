"""The scenarios that have a name. Each starts with one line of help; {N} is the number in `NAME:N`."""

from lab_on import LabError

SCENARIOS = {
    "healthy": """# 2 nodes, port 1 to port 1, a subnet for each twin
        nodes node1 node2
        cable node1/enp1s0f1np1   node2/enp1s0f1np1   net=192.168.100.0/24
        cable node1/enP2p1s0f1np1 node2/enP2p1s0f1np1 net=192.168.101.0/24""",
    "shared-wire": """# healthy, but all four twins hear each other, as if they shared one wire
        nodes node1 node2
        switch wire */enp1s0f1np1   net=192.168.100.0/24
        switch wire */enP2p1s0f1np1 net=192.168.101.0/24""",
    "bare": """# healthy, but node2 has no MPI, Python or compiler
        use healthy
        hide node2 /usr/bin/mpi* /usr/bin/orte* /usr/bin/ompi* /usr/bin/prte* /usr/bin/hydra*
        hide node2 /usr/bin/osh* /usr/lib/*/libmpi* /usr/lib/*/libopen-[pr]* /usr/lib/*/libpmix*
        hide node2 /usr/lib/*/openmpi /usr/lib/*/mpich /usr/bin/python* /usr/local/bin/python*
        hide node2 /usr/bin/cc /usr/bin/*gcc* /usr/bin/*[cg]++* /usr/bin/clang*
        hide node2 /usr/bin/*fortran* /usr/local/bin/nvcc /usr/local/bin/mpi*""",
    "linklocal": """# 2 nodes, both twins in 169.254.0.0/16
        use healthy
        set node1/enp1s0f1np1   address=169.254.120.36/16
        set node1/enP2p1s0f1np1 address=169.254.35.62/16
        set node2/enp1s0f1np1   address=169.254.164.220/16
        set node2/enP2p1s0f1np1 address=169.254.77.9/16""",
    "linklocal-firewall": """# linklocal, and node2 rejects every new connection but ssh
        use linklocal
        firewall node2 ct state established,related accept
        firewall node2 tcp dport 22 accept
        firewall node2 meta l4proto { tcp, udp } reject with icmpx admin-prohibited""",
    "linklocal-strict": """# linklocal with strict rp_filter and arp_ignore: the twins are cut off
        use linklocal
        sysctl * net.ipv4.conf.*.rp_filter=1 net.ipv4.conf.all.arp_ignore=1""",
    "crossed": """# port 1 of node1 to port 0 of node2, whose sshd listens on 2222
        nodes node1 node2:2222
        cable node1/enp1s0f1np1   node2/enp1s0f0np0   net=192.168.100.0/24
        cable node1/enP2p1s0f1np1 node2/enP2p1s0f0np0 net=192.168.101.0/24""",
    "docker0": """# healthy, and both nodes have a bridge docker0 at 172.17.0.1
        use healthy
        on * ip link add docker0 up type bridge && ip address add 172.17.0.1/16 dev docker0""",
    "firewall": """# node2 silently drops new inbound TCP other than ssh
        use healthy
        firewall node2 tcp flags & (syn|ack) == syn tcp dport != 22 drop""",
    "mtu": """# node1's fabric ports have MTU 9000, node2's 1500
        use healthy
        set node1/*f1np1 mtu=9000""",
    "mtu-switch": """# 2 nodes with MTU 9000 on a fabric switch that passes 1500
        nodes node1 node2
        switch fabric */enp1s0f1np1 net=192.168.100.0/24 mtu=1500
        set */enp1s0f1np1 mtu=9000""",
    "loopback-name": """# each node resolves its own name to 127.0.1.1
        use healthy
        resolve node1 node1 127.0.1.1
        resolve node2 node2 127.0.1.1""",
    "unaddressed": """# the cabled ports have no IPv4 address
        use healthy
        set */*f1np1 address=none""",
    "duplicate": """# node2 carries a copy of node1's fabric addresses
        use healthy
        set node2/enp1s0f1np1   address=192.168.100.1/24
        set node2/enP2p1s0f1np1 address=192.168.101.1/24""",
    "miscabled": """# node2's two subnets are swapped, so each cable joins different subnets
        use healthy
        set node2/enp1s0f1np1   address=192.168.101.2/24
        set node2/enP2p1s0f1np1 address=192.168.100.2/24
        sysctl * net.ipv4.conf.all.arp_ignore=1""",
    "miscabled-mesh": """# mesh3 with the two plugs at node3 swapped
        nodes node[1-3]
        cable node1/enp1s0f0np0 node2/enp1s0f1np1 net=192.168.100.0/24
        cable node2/enp1s0f0np0 node3/enp1s0f0np0 net=192.168.101.0/24
        cable node3/enp1s0f1np1 node1/enp1s0f1np1 net=192.168.102.0/24
        set node3/enp1s0f1np1 address=192.168.101.3/24
        set node3/enp1s0f0np0 address=192.168.102.3/24""",
    "mesh3": """# 3 nodes cabled pairwise, a subnet for each cable
        nodes node[1-3]
        cable node1/enp1s0f0np0 node2/enp1s0f1np1 net=192.168.100.0/24
        cable node2/enp1s0f0np0 node3/enp1s0f1np1 net=192.168.101.0/24
        cable node3/enp1s0f0np0 node1/enp1s0f1np1 net=192.168.102.0/24""",
    "ring4": """# 4 nodes in a ring without routes: opposite nodes share no fabric
        nodes node[1-4]
        cable node1/enp1s0f0np0 node2/enp1s0f1np1 net=192.168.100.0/24
        cable node2/enp1s0f0np0 node3/enp1s0f1np1 net=192.168.101.0/24
        cable node3/enp1s0f0np0 node4/enp1s0f1np1 net=192.168.102.0/24
        cable node4/enp1s0f0np0 node1/enp1s0f1np1 net=192.168.103.0/24""",
    "slow-link": """# 8 nodes on a fabric switch at 200 Mbit/s, node6 at 40
        use switch:8
        set */enP7s7 rate=20mbit
        set */enp1s0f1np1 rate=200mbit
        set node6/enp1s0f1np1 rate=40mbit""",
    "dead-node": """# 4 nodes on a fabric switch; node3 answers nothing above ARP
        use switch:4
        firewall node3 drop""",
    "switch:N": """# N healthy nodes on a fabric switch
        nodes node[1-{N}]
        switch fabric */enp1s0f1np1 net=192.168.100.0/24""",
}


def builtin_scenario(name: str) -> str:
    family, _, count = name.partition(":")
    text = SCENARIOS.get(f"{family}:N" if count.isdigit() else name)
    if text is None:
        raise LabError(f"no scenario {name!r}; see `lab --list`")
    return "\n".join(map(str.strip, text.replace("{N}", count).splitlines()))
