"""Requests that schemathesis makes from the API's own description."""

import collections
import contextlib
import itertools
import os
import unittest
from typing import get_args

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis.core.control import SkipTest
from schemathesis.specs.openapi import checks

from execbay_crds.workspace import Permission
from tests.cluster.agent import ok
from tests.cluster.snapshots import clearing_up
from tests.cluster.workspaces import BUSYBOX

EXAMPLES = int(os.environ.get("FUZZ_ROUNDS", "1000")) // 50

schemathesis.serializer.alias("application/x-tar", "application/octet-stream")


@pytest.fixture(scope="module")
def workspace(module_workspace):
    keys = [{"name": "agent", "permissions": get_args(Permission)}]
    with clearing_up(module_workspace(image=BUSYBOX, egress={"allow": []}, keys=keys)) as workspace:
        yield workspace.running()


# Some thousands of requests, beside the other workers' tests.
@pytest.mark.timeout(600)
def test_generated_requests_get_no_5xx_and_no_undocumented_reply(workspace):
    url, key = workspace.credentials()
    schema = schemathesis.openapi.from_dict(ok(workspace.client().get("openapi.json")))
    schema.config.generation.update(with_security_parameters=False)
    wanted = [
        schemathesis.checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    # Each restart would take seconds, and it has no input to get wrong.
    operations = [
        each.ok() for each in schema.exclude(path=["/v1/restart", "/v1/reset"]).get_all_operations()
    ]
    statuses = collections.Counter()

    def generate(operation, mode):
        @given(operation.as_strategy(generation_mode=mode))
        @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        def try_it(case):
            if "project_id" in (case.path_parameters or {}):
                case.path_parameters["project_id"] = workspace.name
            # Long waits and open input would only cost time.
            for fields in (case.query, case.body):
                if isinstance(fields, dict) and "wait" in fields:
                    fields["wait"] = 0
            if operation.path == "/v1/exec" and isinstance(case.body, dict):
                case.body |= {"wait": 0, "timeout": 1}
            response = case.call(base_url=url, headers={"Authorization": f"Bearer {key}"})
            statuses[response.status_code // 100] += 1
            case.validate_response(response, checks=wanted)

        # An operation without parameters has no invalid request.
        with contextlib.suppress(unittest.SkipTest, Unsatisfiable, SkipTest):
            try_it()

    for operation, mode in itertools.product(operations, schemathesis.GenerationMode):
        generate(operation, mode)

    assert (len(operations) > 25, statuses[2] > 50, statuses[4] > 50) == (True, True, True)
