from execbay_crds.meta import Manifest
from execbay_operator.core.settings import Settings


def build_service(ports: list[int], settings: Settings) -> Manifest:
    values = settings.ssh.service
    return {
        "metadata": {
            "namespace": settings.release_namespace,
            "name": settings.ssh.name,
            "annotations": values.annotations,
        },
        "spec": {
            "type": values.type,
            "selector": {**settings.release_labels, "app.kubernetes.io/component": "api"},
            "externalIPs": values.external_ips,
            "loadBalancerSourceRanges": values.load_balancer_source_ranges,
            "ports": [
                {
                    "name": f"ssh-{port}",
                    "port": port,
                    "targetPort": settings.ssh.inner_port(port),
                    **({"nodePort": port} if values.type == "NodePort" else {}),
                }
                for port in ports
            ],
        },
    }
