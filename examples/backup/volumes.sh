# What `save` and `restore` share.
[[ $# == 3 ]] || { sed -n '2,3s/^# //p' "$0" >&2; exit 2; }
namespace=$1 folder=$2 image=$3

claims() {
  jq -r '.items[] | select(.kind == "PersistentVolumeClaim").metadata.name' "$folder/resources.json"
}

# Runs a command in a pod that has the claim at /volume.
in_volume() (
  pod=$(jq -n --arg claim "$1" --arg image "$image" '{
    apiVersion: "v1", kind: "Pod", metadata: {generateName: "backup-"},
    spec: {
      automountServiceAccountToken: false, terminationGracePeriodSeconds: 0,
      volumes: [{name: "volume", persistentVolumeClaim: {claimName: $claim}}],
      containers: [{name: "tar", image: $image, command: ["sleep", "86400"],
                    volumeMounts: [{name: "volume", mountPath: "/volume"}]}]}}' |
    kubectl -n "$namespace" create -f - -o name)
  trap 'kubectl -n "$namespace" delete "$pod" >&2' EXIT
  kubectl -n "$namespace" wait --for=condition=Ready --timeout=5m "$pod" >&2
  kubectl -n "$namespace" exec -i "$pod" -- "${@:2}"
)
