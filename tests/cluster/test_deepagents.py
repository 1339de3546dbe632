"""LangChain's own conformance suite, unchanged. It runs as a user, since no mode binds root."""

from importlib.metadata import version

import pytest
from langchain_tests.integration_tests import SandboxIntegrationTests

from execbay import Account
from execbay.adapters.deepagents import ExecbayBackend
from tests.cluster import accounts

# These ask for what deepagents did before 0.7, and what its protocol now rules out for every backend.
OUTDATED = {
    "test_write_existing_file_fails": "write overwrites",
    "test_glob_with_directories": "glob matches no folder",
    **dict.fromkeys(
        (
            "test_glob",
            "test_glob_basic_pattern",
            "test_glob_hidden_files_explicitly",
            "test_glob_with_character_class",
            "test_glob_with_question_mark",
        ),
        "glob's paths are absolute",
    ),
}


@pytest.fixture(autouse=True)
def _outdated_cases(request):
    if (reason := OUTDATED.get(request.node.name)) and not version("deepagents").startswith("0.6."):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))


@pytest.mark.filterwarnings("ignore:Class-scoped fixtures defined as instance methods")
class TestBackend(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls):
        with accounts.made() as make:
            template = make.template(workspace={"image": None, "setup": "useradd -m agent"})
            declared = make.account(templates=[template])
            with (
                Account(*declared.credentials()) as account,
                ExecbayBackend.create(account=account, user="agent", labels={"for": "suite"}) as backend,
            ):
                assert declared.workspaces()[backend.id]["spec"]["labels"] == {"for": "suite"}
                yield backend
            assert declared.workspaces() == {}
