"""hack/test-restore runs these two, with a new cluster in between."""

import os
from pathlib import Path

import pytest

from tests.cluster.network import OPEN_NAMESPACE
from tests.cluster.workspaces import Workspace
from tests.disruptive.backup import remove_team, restore, save


@pytest.fixture
def saved():
    yield (workspace := Workspace("saved", OPEN_NAMESPACE))
    workspace.remove_all()
    remove_team()


def test_a_namespace_is_saved(saved):
    save(saved, Path(os.environ["BACKUP_FOLDER"]))


def test_everything_is_restored(saved):
    restore(saved, Path(os.environ["BACKUP_FOLDER"]))
