"""From a model to its CustomResourceDefinition."""

from typing import Any

import yaml

from execbay_crds.access import AccessRequest
from execbay_crds.account import Account
from execbay_crds.connected_client import ConnectedClient
from execbay_crds.console_session import ConsoleSession
from execbay_crds.executor import Executor
from execbay_crds.job import ExecutorJob
from execbay_crds.link import ShareLink
from execbay_crds.meta import GROUP, VERSION, Column, Manifest, Resource
from execbay_crds.pool import WorkspacePool
from execbay_crds.port import WorkspacePort
from execbay_crds.snapshot import WorkspaceSnapshot
from execbay_crds.ssh_session import SSHSession
from execbay_crds.target import SSHTarget
from execbay_crds.workspace import Workspace
from execbay_crds.workspace_template import WorkspaceTemplate

RESOURCES: list[type[Resource]] = [
    Workspace,
    Executor,
    ShareLink,
    AccessRequest,
    SSHTarget,
    ExecutorJob,
    SSHSession,
    WorkspacePort,
    ConnectedClient,
    WorkspaceSnapshot,
    WorkspacePool,
    Account,
    WorkspaceTemplate,
    ConsoleSession,
]

_AGE = Column("Age", ".metadata.creationTimestamp", "date")


def definition(resource: type[Resource]) -> Manifest:
    kind = resource.__name__
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{resource.plural}.{GROUP}",
            # Deleting a CRD deletes every object of it, so an uninstall must not.
            "annotations": {
                "helm.sh/resource-policy": "keep",
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
            },
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "singular": kind.lower(),
                "plural": resource.plural,
                "shortNames": resource.short_names,
                "categories": ["execbay"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": resource.subresources,
                    "additionalPrinterColumns": [_column(column) for column in [*resource.columns, _AGE]],
                    "schema": {"openAPIV3Schema": _root_schema(resource)},
                }
            ],
        },
    }


def _column(column: Column) -> Manifest:
    wide = {"priority": 1} if column.wide else {}
    return {"name": column.name, "type": column.type, "jsonPath": column.path, **wide}


def _root_schema(resource: type[Resource]) -> Manifest:
    source = resource.model_json_schema(by_alias=True)
    schema = _structural(source, source.pop("$defs"))
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    schema["required"].remove("metadata")
    if not schema["required"]:
        del schema["required"]
    return schema


def _structural(schema: Manifest, definitions: Manifest, in_a_list: bool = False) -> Manifest:
    """Kubernetes takes a subset of JSON Schema: no references, and no unions."""
    schema = dict(schema)
    if choices := schema.pop("anyOf", None):
        (present,) = (choice for choice in choices if choice != {"type": "null"})
        schema = present | schema
    if reference := schema.pop("$ref", None):
        schema = definitions[reference.rpartition("/")[2]] | schema
    schema.pop("title", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "properties" in schema:
        schema["properties"] = {
            name: _structural(each, definitions, in_a_list) for name, each in schema["properties"].items()
        }
        # Kubernetes takes fields or a map, and never both.
        if schema.pop("additionalProperties", False):
            schema["x-kubernetes-preserve-unknown-fields"] = True
    for nested in ("items", "additionalProperties"):
        if nested in schema:
            schema[nested] = _structural(schema[nested], definitions, in_a_list or nested == "items")
    default = schema.pop("default", None)
    # kubectl and Argo CD compare a list as a whole, so an item's default would always show as a change.
    if default not in (None, []) and not in_a_list:
        # The API server fills an empty object with the defaults of its fields.
        schema["default"] = {} if "properties" in schema else _without_nulls(default)
    return schema


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_nulls(each) for name, each in value.items() if each not in (None, [])}
    return [_without_nulls(each) for each in value] if isinstance(value, list) else value


def render() -> str:
    documents = yaml.safe_dump_all(map(definition, RESOURCES), sort_keys=False, width=110)
    note = "# Written by hack/generate from the models in crds/. Do not edit.\n"
    return "{{- if .Values.installCRDs }}\n" + note + documents + "{{- end }}\n"


if __name__ == "__main__":
    print(render(), end="")
