"""From any state to a cluster that runs this checkout's code, with independent steps side by side."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devenv import clusters, demo, images, release, virtualenv
from devenv.clusters.base import Cluster
from devenv.paths import CHECKOUT_NAME, ROOT
from devenv.steps import exclusively

TEST_IMAGES = ["busybox", "debian"]
BUSY = "Waiting for another command that changes this checkout's cluster."


def bring_up(meanwhile: Callable[[], None] = lambda: None, tree: Path = ROOT) -> Cluster:
    """`tree` has the images' sources, the chart and the examples, which may be an earlier commit's."""
    with exclusively(CHECKOUT_NAME, BUSY), ThreadPoolExecutor() as pool:
        cluster = clusters.choose()
        virtualenv.check_prerequisites()
        cluster.check_prerequisites()
        virtualenv.sync()
        # First, so that the builds don't wait for apt to install what is needed later.
        cluster.builder.install()
        others = [pool.submit(cluster.tools.install), pool.submit(meanwhile)]
        tags = images.build_all(cluster.builder, tree)
        needed = [
            *map(cluster.builder.base_image, TEST_IMAGES),
            *(image.reference(tag) for image, tag in tags.items()),
        ]
        if not cluster.is_running():
            cluster.stock(needed)
        cluster.ensure_running()
        for image in needed:
            cluster.load(image)
        release.deploy(cluster, tags[images.SERVERS], tags[images.WORKSPACE], tree)
        demo.start(cluster, tree)
        if tag := tags.get(images.INTERPRETER):
            demo.start_for_e2b(cluster, tree, images.INTERPRETER.reference(tag))
        for task in others:
            task.result()
    return cluster
