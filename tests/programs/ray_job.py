"""A Ray job with one task on each node. Each says where it ran, and with which of its node's settings."""

import os
import socket

import ray


@ray.remote(num_cpus=0)
def describe():
    settings = [os.environ[name] for name in ("VLLM_HOST_IP", "GLOO_SOCKET_IFNAME")]
    return " ".join([socket.gethostname(), ray.util.get_node_ip_address(), *settings, os.environ["RAY_AUTH_MODE"]])


ray.init()
addresses = sorted(node["NodeManagerAddress"] for node in ray.nodes())
tasks = [describe.options(resources={f"node:{address}": 0.01}).remote() for address in addresses]
print("\n".join(ray.get(tasks)))
