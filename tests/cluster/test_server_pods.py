import secrets

import pytest

from tests.cluster import kubectl as cluster
from tests.cluster.kubectl import RELEASE_NAMESPACE
from tests.waiting import eventually


@pytest.mark.parametrize("component", ["api", "operator", "gateway"])
def test_a_pod_that_is_deleted_while_it_starts_goes_without_being_killed(component, request):
    def kubectl(*words):
        return cluster.kubectl(*words, namespace=RELEASE_NAMESPACE)

    name = f"starting-{secrets.token_hex(4)}"
    spec = cluster.get(f"deployment/execbay-{component}", namespace=RELEASE_NAMESPACE)["spec"]["template"][
        "spec"
    ]
    # With this little processor time it is still loading its code, and without labels it gets no traffic.
    for container in spec["containers"]:
        container["resources"] = {"limits": {"cpu": "50m"}}
    spec["terminationGracePeriodSeconds"] = 365
    cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec},
        namespace=RELEASE_NAMESPACE,
    )
    request.addfinalizer(lambda: kubectl("delete", "pod", name, "--grace-period=1", "--ignore-not-found"))
    kubectl("wait", f"pod/{name}", "--for=jsonpath={.status.phase}=Running", "--timeout=90s")

    kubectl("delete", "pod", name, "--wait=false")

    eventually(lambda: not kubectl("get", "pod", name, "--ignore-not-found"), 60, 0.3)
