"""Trains on three Ray nodes and loses one. test_ray_hosts.py runs this in new namespaces, which have no way out.

This process is on the head node, and holds the bridge. Each other node has a network, processes and a temporary folder of its own.
"""

import itertools
import json
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import ray

import w2v
from w2v._progress import Progress

HEAD = "10.0.0.1"
OWN_FOLDERS = 'mount -t tmpfs tmpfs "$TMPDIR" && mount -t tmpfs tmpfs /dev/shm && ip link set lo up'
START = f"{sys.executable} -m ray.scripts.scripts start --num-cpus 1 --object-store-memory 100000000"


def shell(command):
    subprocess.run(command, shell=True, check=True)


def start_node(number):
    address = f"10.0.0.{number}"
    script = f"""{OWN_FOLDERS} && echo && read plugged_in && ip address add {address}/24 dev eth0 && ip link set eth0 up &&
        exec {START} --address {HEAD}:6379 --node-ip-address {address} --block >&2"""
    unshare = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", script]
    node = subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    node.stdout.readline()
    shell(f"ip link add cable{number} master bridge0 up type veth peer name eth0 netns {node.pid}")
    node.stdin.write(b"\n")
    return node


def hosts_of_workers():
    actors = map(ray.get_actor, ray.util.list_named_actors())
    return sorted(
        ray.get([actor.__ray_call__.remote(lambda _: ray.util.get_node_ip_address()) for actor in actors])
    )


def main():
    shell(f"{OWN_FOLDERS} && ip link add bridge0 up type bridge && ip address add {HEAD}/24 dev bridge0")
    shell(f"{START} --head --node-ip-address {HEAD} --include-dashboard false --disable-usage-stats")
    nodes = {number: start_node(number) for number in (2, 3)}
    ray.init(f"{HEAD}:6379", _node_ip_address=HEAD)
    while ray.available_resources().get("CPU") != 3:
        assert all(node.poll() is None for node in nodes.values())
        time.sleep(0.1)

    folder, options = Path(sys.argv[1]), json.loads(sys.argv[2])
    parts = sorted(folder.glob("*.txt"))
    undisturbed = w2v.ray.train(parts, **options)
    assert undisturbed.report["cluster"]["workers"] == 3
    while ray.available_resources().get("CPU") != 3:
        time.sleep(0.1)

    rounds, advance, hosts = itertools.count(), Progress.advance, []

    def lose_a_node(*arguments):
        if next(rounds) == 5:
            hosts.extend(hosts_of_workers())
            # The cable goes first, so that no connection is closed in good order.
            shell("ip link delete cable3")
            nodes[3].kill()
        advance(*arguments)

    Progress.advance = lose_a_node
    with warnings.catch_warnings(record=True):
        model = w2v.ray.train(parts, **options)
    assert hosts == [HEAD, "10.0.0.2", "10.0.0.3"]
    assert model.report["cluster"]["replaced"] == 1
    assert np.array_equal(model.vectors, undisturbed.vectors)
    model.save(folder / "model.w2v")


if __name__ == "__main__":
    main()
