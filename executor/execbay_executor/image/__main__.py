"""Never fails: a workspace that starts without its image's extras is better than one that does not start."""

import json
import os
import sys
from pathlib import Path

from execbay_executor.commands import environment
from execbay_executor.commands.accounts import ROOT
from execbay_executor.image import home, profile
from execbay_executor.protocol.image import VARIABLES_FILE, VOLUME


def main() -> None:
    variables = {"EXECBAY_IMAGE_WORKDIR": os.getcwd()}
    try:
        home.copy_once(Path(ROOT.home), Path(VOLUME, "root"), Path(VOLUME, "state", "image-home"))
    except (OSError, RecursionError) as error:
        print(f"Some of the image's {ROOT.home} was not copied. The next start tries again: {error}")
    try:
        variables |= profile.variables(environment.of_container() | {"HOME": ROOT.home, "USER": ROOT.name})
    except (OSError, profile.ProfileError) as error:
        print(f"Commands will not have the variables of the image's profile: {error}")
    Path(VARIABLES_FILE).write_text(json.dumps(variables))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        print(f"Commands will have only the image's ENV: {error}", file=sys.stderr)
