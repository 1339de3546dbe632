import asyncio
import sys

from execbay.errors import ExecbayError


def main() -> None:
    try:
        from execbay.cli import owner
    except ModuleNotFoundError as error:
        sys.exit(
            f"execbay: {error.name} is missing. Install the extra for Kubernetes: pip install 'execbay[kube]'"
        )
    arguments = owner.build_parser().parse_args()
    try:
        asyncio.run(owner.run(arguments))
    except ExecbayError as error:
        sys.exit(f"execbay: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
