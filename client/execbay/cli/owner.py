"""The commands of a workspace's owner. They need only a kubeconfig."""

import argparse

from kubernetes.aio.config import ConfigException

from execbay.cli import executor, hosts, links, password, requests, ssh
from execbay.errors import ExecbayError
from execbay_kube import cluster as kube
from execbay_kube.owner import OwnerError
from execbay_kube.records import RecordsError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="execbay", description="Manages execbay workspaces.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (executor, requests, links, hosts):
        module.add_parsers(commands)
    password.add_parser(commands)
    ssh.add_parser(commands)
    return parser


async def run(arguments: argparse.Namespace) -> None:
    try:
        await arguments.run(arguments)
    except (kube.KubeError, OwnerError) as error:
        raise ExecbayError(error.message) from None
    except RecordsError as error:
        raise ExecbayError(str(error)) from None
    except ConfigException as error:
        raise ExecbayError(f"There is no usable kubeconfig: {error}") from None
