"""Amazon's VPC CNI merges the network rules of pods that have one identifier."""

import uuid

from hypothesis import example, given
from hypothesis import strategies as st

from execbay_crds.executor import Executor
from execbay_crds.meta import is_label
from execbay_crds.pool import WorkspacePool
from execbay_operator.manifests import pooled
from execbay_operator.manifests.common import fingerprint
from execbay_operator.manifests.files_pod import build_files_pod
from execbay_operator.manifests.pod import Claims, build_pod, template_fingerprint
from tests.unit.operator.scenes import SETTINGS, workspace

SPEC = workspace().spec

# Few and long words, so that names often share their start, also once they are cut.
WORDS = st.sampled_from(["a", "b", "files", "warm", "", "x" * 44, "x" * 55])
NAMES = st.lists(WORDS, min_size=1, max_size=4).map("-".join).filter(is_label)


def stored_name(manifest):
    """As the API server completes it."""
    metadata = manifest["metadata"]
    return metadata.get("name") or metadata["generateName"][:58] + "x7k2p"


def identifiers(name, namespace):
    """The agent's present one, and its older one, in which a namespace can pass for the end of a name."""
    stem = name.replace(".", "_").rsplit("-", 1)[0]
    return {f"{stem}@{namespace}", f"{stem}-{namespace}"}


def pods_by_owner(namespace, name):
    """A workspace and a pool of one name. Each warm pod will be another workspace's."""
    metadata = {"namespace": namespace, "name": name}
    executor = Executor.model_validate({"metadata": {**metadata, "uid": str(uuid.uuid4())}, "spec": {}})
    pool = WorkspacePool.model_validate({"metadata": metadata})
    yield [
        build_pod(executor, SPEC, "premium", Claims("files", "work"), SETTINGS),
        build_files_pod(executor, SPEC, "files", SETTINGS),
    ]
    for _ in range(2):
        yield [pooled.build_warm_pod(pool, uuid.uuid4().hex[:10], SETTINGS)]


@given(st.sets(st.tuples(NAMES, NAMES), min_size=1, max_size=5))
@example({("team", "a"), ("team", "a-files")})
@example({("b-team", "a"), ("team", "a-b")})
@example({("team", "a-" + "x" * 61), ("team", "a-" + "y" * 61)})
def test_no_two_pods_of_different_owners_share_an_identifier(places):
    taken = set()
    for namespace, name in places:
        for pods in pods_by_owner(namespace, name):
            own = {each for pod in pods for each in identifiers(stored_name(pod), namespace)}
            assert taken.isdisjoint(own)
            # It is also the host's name.
            assert all(is_label(stored_name(pod)) for pod in pods)
            taken |= own


def test_a_warm_pod_with_an_old_name_is_outdated_even_if_the_images_keep_their_tags():
    pool = WorkspacePool.model_validate({"metadata": {"name": "python"}})
    template, images = pool.spec.template, (SETTINGS.image, SETTINGS.workspace_image)
    released = fingerprint(
        template_fingerprint(template, SETTINGS),
        template.storage.manifest(),
        images,
        SETTINGS.sandbox.manifest(),
    )

    assert pooled.made_for(pool, SETTINGS) != released
