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
    with exclusively(CHECKOUT_NAME, BUSY), ThreadPoolExecutor(max_workers=8) as pool:
        cluster = clusters.choose()
        virtualenv.check_prerequisites()
        cluster.check_prerequisites()
        builder = cluster.builder

        def start_cluster() -> None:
            virtualenv.sync()
            cluster.tools.install()
            builder_installed.result()
            cluster.ensure_running()

        def provide(image: images.Image) -> str:
            tag = image.build(builder, tree)
            running.result()
            cluster.load(image.reference(tag))
            return tag

        def provide_test_images() -> None:
            running.result()
            for name in TEST_IMAGES:
                cluster.load(builder.base_image(name))

        def provide_interpreter() -> str:
            # Its layers are the workspace image's and a few more, so that one goes to the node first.
            images.INTERPRETER.build(builder, tree)
            workspace_tag.result()
            return images.INTERPRETER.reference(provide(images.INTERPRETER))

        builder_installed = pool.submit(builder.install)
        running = pool.submit(start_cluster)
        builder_installed.result()
        tag, workspace_tag = pool.submit(provide, images.SERVERS), pool.submit(provide, images.WORKSPACE)
        interpreter = (
            pool.submit(provide_interpreter) if (tree / images.INTERPRETER.folder).exists() else None
        )
        running.result()
        others = [pool.submit(provide_test_images), pool.submit(meanwhile)]
        release.deploy(cluster, tag.result(), workspace_tag.result(), tree)
        demo.start(cluster, tree)
        if interpreter:
            demo.start_for_e2b(cluster, tree, interpreter.result())
        for task in others:
            task.result()
    return cluster
