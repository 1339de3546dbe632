"""What the chart's `workspacePods` and a template put on each kind of pod."""

import pytest

from execbay_crds.pool import WorkspacePool
from execbay_operator.core.pod_values import PodValues
from execbay_operator.decisions import permission
from execbay_operator.manifests import placement, pooled
from execbay_operator.manifests.files_pod import build_files_pod
from execbay_operator.manifests.pod import Claims, build_pod, template_fingerprint
from tests.unit.operator.scenes import SETTINGS, executor, metadata, workspace

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
ZONES = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
OURS = {"labelSelector": {"matchLabels": {"app.kubernetes.io/managed-by": "execbay"}}}


def chart(**values):
    return SETTINGS.model_copy(update={"workspace_pods": PodValues.model_validate(values)})


def pool(**template):
    return WorkspacePool.model_validate(
        {"metadata": metadata("spare", "P", None), "spec": {"template": template}}
    )


def has(key):
    return {"key": key, "operator": "Exists"}


def nodes(*terms):
    terms = [{"matchExpressions": list(map(has, keys))} for keys in terms]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}


@pytest.fixture(params=["executor", "files", "warm"])
def build(request):
    return {
        "executor": lambda settings, **spec: build_pod(
            executor(), workspace(**spec).spec, "premium", Claims("a", "b"), settings
        ),
        "files": lambda settings, **spec: build_files_pod(executor(), workspace(**spec).spec, "a", settings),
        "warm": lambda settings, **spec: pooled.build_warm_pod(pool(**spec), "slot", settings),
    }[request.param]


def test_every_kind_of_pod_gets_both_the_charts_and_the_templates(build):
    settings = chart(
        annotations={"a.example/kept": "chart", "a.example/opened": "chart"},
        labels={"cost": "common", "site": "paris"},
        nodeSelector={"pool": "agents"},
        tolerations=[has("agents")],
        affinity=nodes("a", "b"),
        topologySpreadConstraints=[ZONES],
        priorityClassName="usual",
        allowed={"annotations": ["a.example/open*"], "labels": ["cost"], "priorityClassNames": ["urgent"]},
    )
    apart = {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": {"topologyKey": "host"}}]}}

    pod = build(
        settings,
        podAnnotations={"a.example/opened": "template"},
        podLabels={"cost": "research"},
        nodeSelector={"disk": "ssd"},
        tolerations=[has("gpu")],
        affinity=nodes("c", "d") | apart,
        topologySpreadConstraints=[ZONES | {"maxSkew": 99}, ZONES | {"topologyKey": "host"}],
        priorityClassName="urgent",
    )

    assert pod["metadata"]["labels"].items() > {"cost": "research", "site": "paris"}.items()
    assert (
        pod["metadata"]["annotations"].items()
        > {"a.example/kept": "chart", "a.example/opened": "template"}.items()
    )
    expected = {
        "nodeSelector": {"pool": "agents", "disk": "ssd"},
        "tolerations": [has("agents"), has("gpu")],
        "affinity": nodes("ac", "ad", "bc", "bd") | apart,
        "topologySpreadConstraints": [ZONES | OURS, ZONES | OURS | {"topologyKey": "host"}],
        "priorityClassName": "urgent",
    }
    assert {name: pod["spec"][name] for name in expected} == expected


REFUSED = [
    ({"podAnnotations": {"k8s.v1.cni.cncf.io/networks": "storage"}}, "workspacePods.allowed.annotations"),
    ({"podAnnotations": {"container.apparmor.security.beta.kubernetes.io/shell": "unconfined"}}, "apparmor"),
    ({"podAnnotations": {"a.example.evil/x": "y"}}, "a.example.evil/x"),
    ({"podAnnotations": {"execbay.dev/stop-at": "never"}}, "execbay's own"),
    ({"podLabels": {"role": "database-client"}}, "workspacePods.allowed.labels"),
    ({"podLabels": {"execbay.dev/workspace": "other"}}, "execbay's own"),
    ({"podLabels": {"app.kubernetes.io/instance": "execbay"}}, "execbay's own"),
    ({"podLabels": {"app.kubernetes.io/managed-by": "nobody"}}, "execbay's own"),
    ({"priorityClassName": "system-node-critical"}, "workspacePods.allowed.priorityClassNames"),
    ({"nodeSelector": {"pool": "system"}}, "workspacePods.nodeSelector has agents"),
]
CARELESS = ["a.example/*", "execbay.dev/*", "app.kubernetes.io/*"]
STRICT = chart(nodeSelector={"pool": "agents"}, allowed={"annotations": CARELESS, "labels": CARELESS})


@pytest.mark.parametrize(("spec", "words"), REFUSED)
def test_what_the_chart_has_not_opened_is_refused(spec, words):
    refusal = permission.terms_for(workspace(**spec), STRICT).refusal

    assert (refusal.reason, words in refusal.message) == ("SettingRefused", True)
    assert permission.refusal_of(pool(**spec), STRICT) == refusal


@pytest.mark.parametrize("spec", [spec for spec, _ in REFUSED])
def test_and_reaches_no_pod_all_the_same(build, spec):
    asked, plain = build(STRICT, **spec), build(STRICT)
    for pod in (asked, plain):
        for name in ("execbay.dev/template", pooled.MADE_FOR_ANNOTATION):
            pod["metadata"]["annotations"].pop(name, None)

    assert asked == plain


def test_a_template_may_repeat_what_the_chart_says():
    both = {"nodeSelector": {"pool": "agents"}, "priorityClassName": "usual"}

    assert permission.terms_for(workspace(**both), chart(**both)).refusal is None


def test_a_handover_turns_a_warm_pods_annotations_into_an_executors():
    settings = chart(
        annotations={"mesh": "off", "evict": "no", "pin": "yes"},
        warmAnnotations={"evict": "yes", "pin": "", "spare": "yes"},
    )
    notes = pooled.build_warm_pod(pool(), "slot", settings)["metadata"]["annotations"]

    assert {key: value for key, value in notes.items() if "/" not in key} == {
        "mesh": "off",
        "evict": "yes",
        "spare": "yes",
    }
    assert placement.after_warmth(workspace().spec, settings.workspace_pods) == {
        "evict": "no",
        "pin": "yes",
        "spare": None,
    }


@pytest.mark.parametrize(
    ("values", "outdates_executors", "replaces_warm_pods"),
    [
        ({"allowed": {"labels": ["team"]}}, False, False),
        ({"warmAnnotations": {"a": "b"}}, False, True),
        ({"annotations": {"a": "b"}}, True, True),
        ({"priorityClassName": "usual"}, True, True),
    ],
)
def test_only_a_value_that_changes_a_pod_outdates_it(values, outdates_executors, replaces_warm_pods):
    spec, spare = workspace(nodeSelector={"a": "b"}).spec, pool()
    before, after = SETTINGS, chart(**values)

    assert (template_fingerprint(spec, before) != template_fingerprint(spec, after)) == outdates_executors
    assert (pooled.made_for(spare, before) != pooled.made_for(spare, after)) == replaces_warm_pods


def test_without_values_a_pod_keeps_the_fingerprint_of_the_first_release():
    specs = [workspace().spec, workspace(nodeSelector={"a": "b"}, tolerations=[{"key": "k"}]).spec]

    assert [template_fingerprint(each, SETTINGS) for each in specs] == [
        "d44e321c7c27a8a2",
        "e8c67d36ec622354",
    ]


def test_closing_a_key_replaces_the_warm_pods_that_have_it():
    spare = pool(podLabels={"team": "a"})

    assert pooled.made_for(spare, chart(allowed={"labels": ["team"]})) != pooled.made_for(spare, chart())
