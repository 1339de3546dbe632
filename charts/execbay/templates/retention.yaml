{{- /*
With `whenDeleted: Delete` the Workspace owns its volume, so Kubernetes would delete the files of one that
is deleted before the operator has carried out a change to Retain. One policy serves every release.
*/}}
{{- if .Values.installCRDs }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: retention.execbay.dev
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [execbay.dev], apiVersions: ["*"], resources: [workspaces], operations: [DELETE]}
  validations:
    - expression: >-
        oldObject.?status.?whenDeleted.orValue('') != 'Delete'
        || oldObject.?spec.?storage.?whenDeleted.orValue('Retain') == 'Delete'
        || namespaceObject.?status.?phase.orValue('') == 'Terminating'
      message: >-
        The operator has not yet carried out the change to whenDeleted: Retain, so deleting the Workspace now
        would delete its files. Try again when status.whenDeleted says Retain.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: retention.execbay.dev
  labels: {{- include "execbay.labels" . | nindent 4 }}
spec:
  policyName: retention.execbay.dev
  validationActions: [Deny]
{{- end }}
