"""Which judgements belong to which check. Each is a pure function from what was seen to notes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from execbay.cli.doctor import ingress, network, nodes, pods
from execbay.cli.doctor.findings import Note
from execbay.cli.doctor.seen import Seen, UnknownError


class Judgement(NamedTuple):
    check: str
    topic: str
    # What is left open when it can't judge.
    question: str
    judge: Callable[[Seen], Iterator[Note]]

    def notes(self, seen: Seen) -> Iterator[Note]:
        try:
            for note in self.judge(seen):
                yield note._replace(topic=self.topic)
        except UnknownError as error:
            yield self._unchecked(str(error))
        # Annotations and variables are free text, and other releases write others.
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            yield self._unchecked(f"an object was not as expected ({error!r})")

    def _unchecked(self, cause: str) -> Note:
        return Note("unchecked", f"Not checked, because {cause}: {self.question}.", topic=self.topic)


JUDGEMENTS = (
    Judgement("operator", "openshift", "whether OpenShift admits the pods", pods.openshift),
    Judgement("storage", "volume-slots", "how many volumes a node takes", nodes.volume_slots),
    Judgement("storage", "zones", "whether a pod's volumes share a zone", nodes.zones),
    Judgement("storage", "autopilot", "whether the limit on disk is lowered", pods.lowered_disk_limit),
    Judgement("pod", "architecture", "whether the images run on every node", nodes.architectures),
    Judgement("pod", "karpenter", "whether Karpenter may evict workspaces", pods.karpenter),
    Judgement("pod", "autoscaler", "whether warm pods keep nodes up", pods.cluster_autoscaler),
    Judgement("pod", "gvisor", "whether workspaces run under gVisor", pods.gvisor),
    Judgement("policy", "service-range", "whether Services are closed", network.service_range),
    Judgement("policy", "pod-range", "whether other pods are closed", network.pod_range),
    Judgement("policy", "node-addresses", "whether nodes are closed", network.node_addresses),
    Judgement("policy", "vpc-cni", "the settings of AWS's VPC CNI, if it runs", network.vpc_cni),
    Judgement("policy", "auto-mode", "whether EKS Auto Mode enforces policies", network.auto_mode),
    Judgement("policy", "pod-names", "whether pods share rules by their names", network.shared_rules),
    Judgement("policy", "azure-npm", "whether Azure NPM runs", network.azure_npm),
    Judgement("api", "time-outs", "the time-outs of the ingress controller", ingress.time_outs),
    Judgement("api", "trusted-proxies", "whether the API knows its proxies", ingress.trusted_proxies),
    Judgement("jail", "user-namespaces", "whether every node allows jails", nodes.user_namespaces),
)


def notes_on(check: str, seen: Seen) -> list[Note]:
    return [note for each in JUDGEMENTS if each.check == check for note in each.notes(seen)]
