"""Builds the images, and publishes them when a registry is given."""

import argparse
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from devenv import images, published_chart
from devenv.builders import ARCHITECTURES, Buildah, Builder, Docker, docker_runs
from devenv.steps import reporting_errors, say, scratch_folder, step

_PLATFORMS = {f"linux/{name}": name for name in ARCHITECTURES}


def main() -> None:
    arguments = _arguments()
    with reporting_errors(), scratch_folder() as scratch:
        tag = arguments.tag or published_chart.app_version()
        # First, since its mistakes are found in a second.
        chart = published_chart.package(arguments.push, tag, scratch) if arguments.chart else None
        builder = Docker() if docker_runs() else Buildah()
        builder.install()
        wanted = (images.SERVERS, images.WORKSPACE, images.INTERPRETER)
        names = publish(builder, wanted, arguments.platform, arguments.push, tag)
        if chart:
            with step("Push the chart"):
                names.append(f"{published_chart.push(chart, arguments.push)} --version {tag}")
        say("\n".join(names))


def publish(
    builder: Builder,
    wanted: Sequence[images.Image],
    architectures: Sequence[str],
    registry: str | None,
    tag: str,
) -> list[str]:
    """Returns the names that the images got. Without architectures they are for this machine's."""
    for architecture in architectures:
        builder.require_architecture(architecture)
    # Of several, each has a tag of its own, and the plain one goes to the list of them.
    is_list = len(architectures) > 1
    tags: dict[str | None, str] = {each: f"{tag}-{each}" if is_list else tag for each in architectures}
    tags = tags or {None: tag}
    place = registry or "localhost"
    with ThreadPoolExecutor() as pool:
        builds = {
            image.reference(tags[each], place): (image, pool.submit(image.build, builder, architecture=each))
            for image in wanted
            for each in tags
        }
    # Nothing is published unless all were built.
    built = {public: image.reference(build.result()) for public, (image, build) in builds.items()}
    for public, local in built.items():
        builder.tag(local, public)
        if registry:
            with step(f"Push {public}"):
                builder.push(public)
    if not (registry and is_list):
        return list(built)
    for image in wanted:
        with step(f"Push the list {image.reference(tag, place)}"):
            members = [image.reference(each, place) for each in tags.values()]
            builder.push_list(image.reference(tag, place), members)
    return [image.reference(tag, place) for image in wanted]


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="hack/images", description=__doc__)
    parser.add_argument(
        "--push", metavar="REGISTRY", type=_registry, help="what the chart's image.registry will be"
    )
    parser.add_argument("--tag", type=_tag, help="default: the chart's appVersion")
    parser.add_argument(
        "--platform",
        type=_architectures,
        action="extend",
        default=[],
        help=f"{' or '.join(_PLATFORMS)}, or both with a comma; default: this machine's",
    )
    parser.add_argument(
        "--chart", action="store_true", help="also push the chart, with these images as its defaults"
    )
    arguments = parser.parse_args()
    if arguments.chart and not arguments.push:
        parser.error("--chart needs --push")
    arguments.platform = sorted(set(arguments.platform))
    return arguments


def _architectures(text: str) -> list[str]:
    try:
        return [_PLATFORMS[each.strip()] for each in text.split(",")]
    except KeyError as unknown:
        raise argparse.ArgumentTypeError(f"{unknown} is neither {' nor '.join(_PLATFORMS)}") from None


def _registry(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][-.A-Za-z0-9]*(:\d+)?(/[a-z0-9][-._a-z0-9]*)*/*", text):
        raise argparse.ArgumentTypeError("write a host and a lower-case path, such as registry.example/team")
    return text.rstrip("/")


def _tag(text: str) -> str:
    if not re.fullmatch(r"\w[-.\w]{0,120}", text, re.ASCII):
        raise argparse.ArgumentTypeError("a tag has only letters, digits, dots, dashes and underscores")
    return text
