"""fix speaks to the node's own firewall and network manager, each of them the real one."""

from repairs import FIX, assert_repaired, state_of

UNDO = "allclear fix $LAB_NODES --undo --yes"
UFW = ("on node2 cp -r /etc/ufw /tmp/test-ufw && mount --bind /tmp/test-ufw /etc/ufw && : > /etc/ufw/sysctl.conf"
       " && ufw logging off && ufw allow 22/tcp && ufw --force enable")
TRUSTED = "firewall-cmd --zone=trusted --list-sources"


def test_persist_writes_a_file_that_netplan_accepts(broken):
    cluster = broken("use miscabled-mesh\nset node1/enp1s0f0np0 mtu=9000")
    for node in cluster.nodes:
        cluster.on(node, "umask 77; echo 'network: {version: 2}' > /etc/netplan/01-own.yaml")
    before = state_of(cluster)
    cluster.sh(FIX)
    assert "not all are known to outlast a reboot" in cluster.sh(FIX + " --persist")
    generate = "mkdir -p /tmp/test-root/etc; cp -r /etc/netplan /tmp/test-root/etc; " \
               "/lib/netplan/generate --root-dir /tmp/test-root; cat /tmp/test-root/run/systemd/network/*.network"
    assert "Address=192.168.101.3/24" in cluster.on("node3", generate)
    assert "Gateway=" in cluster.on("node3", generate) and "MTUBytes=9000" in cluster.on("node2", generate)
    assert "wrote" not in cluster.sh(FIX + " --persist")
    cluster.sh("allclear fix $LAB_NODES --undo --yes")
    assert state_of(cluster) == before


def test_network_manager_brings_the_repairs_back_after_a_reboot(with_services):
    cluster = with_services("use miscabled-mesh\nset node1/enp1s0f0np0 mtu=9000")
    cluster.sh(FIX + " --persist")
    each_port = "for port in enp1s0f0np0 enp1s0f1np1; do %s; done"
    fabric = each_port % "cat /sys/class/net/$port/mtu; ip -4 route show dev $port | grep -o '[0-9]*\\.[0-9./]*' | sort"
    repaired = {node: cluster.on(node, fabric) for node in cluster.nodes}
    for node in cluster.nodes:
        cluster.on(node, each_port % "ip -4 address flush $port; ip link set $port mtu 1400")
        # Where /sys is read-only, it waits for no udev.
        cluster.on(node, r"""printf '%s\n' [main] auth-polkit=false 'no-auto-default=*' dns=none [keyfile] \
              'unmanaged-devices=*,except:interface-name:enp1s0*' > /etc/NetworkManager/NetworkManager.conf
            mount -o remount,bind,ro /sys; NetworkManager &> /dev/null""")
    for node in cluster.nodes:
        cluster.until(f"lab-on {node} nmcli -t -f STATE device | grep -cx connected | grep -qx 2")
        assert cluster.on(node, fabric) == repaired[node]
    assert_repaired(cluster)
    cluster.sh(UNDO)
    assert cluster.on("node3", "ls /etc/NetworkManager/system-connections") == ""


def test_ufw_is_used_where_it_rules(broken):
    cluster = broken(f"use healthy\n{UFW}")
    assert "sudo ufw prepend allow in on enp1s0f1np1 from 192.168.100.1" in cluster.sh(FIX)
    assert_repaired(cluster, filtered=True)
    cluster.sh(UNDO)
    assert "192.168" not in cluster.on("node2", "ufw status")


def test_a_rollback_spares_the_rules_that_ufw_had(broken):
    cluster = broken(f"use firewall\n{UFW} && ufw allow in on enp1s0f1np1 from 192.168.100.1")
    before = cluster.on("node2", "ufw status")
    assert "rolled back" in cluster.run(FIX).err
    assert cluster.on("node2", "ufw status") == before


def test_firewalld_is_used_where_it_runs_and_keeps_its_own_sources(with_services):
    cluster = with_services("healthy")
    cluster.on("node2", "firewalld --nopid &> /dev/null")
    cluster.until("lab-on node2 firewall-cmd --state &> /dev/null")
    # Without a reload, this has no effect yet.
    cluster.on("node2", "firewall-cmd --permanent --zone=trusted --add-source=192.168.100.1")
    assert cluster.check().faults == [("firewall", ["node2"])]
    cluster.sh(FIX + " --persist")
    cluster.on("node2", "firewall-cmd --reload")
    assert_repaired(cluster, filtered=True)
    cluster.sh(UNDO)
    assert cluster.on("node2", f"{TRUSTED}; {TRUSTED} --permanent") == "\n192.168.100.1\n"


def test_legacy_iptables_is_used_where_it_is_the_default(broken):
    cluster = broken("healthy")
    cluster.on("node2", """mount -t tmpfs tmpfs /usr/local/sbin
        ln -s /usr/sbin/iptables-legacy /usr/local/sbin/iptables
        iptables-legacy -A INPUT ! -i lo -p tcp --syn ! --dport 22 -j DROP""")
    before = cluster.on("node2", "iptables-legacy -S")
    assert "sudo iptables -w -I INPUT -i enp1s0f1np1 -s 192.168.100.1 -j ACCEPT" in cluster.sh(FIX)
    assert_repaired(cluster, filtered=True)
    cluster.sh(UNDO)
    assert cluster.on("node2", "iptables-legacy -S") == before
