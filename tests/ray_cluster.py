"""A Ray cluster on loopback, until its input closes. It prints its address."""

import sys

import ray
from ray._private.node import Node

# This process would ask cloud metadata addresses where it runs, even with usage statistics off.
Node.start_api_server = lambda *_, **__: None
started = ray.init("local", num_cpus=1, num_gpus=0, object_store_memory=100_000_000)
print(started.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
