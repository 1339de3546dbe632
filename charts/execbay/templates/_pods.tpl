{{/* Takes (list path map). By these keys, policies, Services and the operator tell whose a pod is. */}}
{{- define "execbay.refuseOwnKeys" -}}
{{- $own := list "app.kubernetes.io/managed-by" "app.kubernetes.io/instance" "kubectl.kubernetes.io/default-container" }}
{{- range $key, $_ := last . }}
{{- if or (has $key $own) (regexMatch "^([^/]*[.])?execbay[.]dev(/|$)" $key) }}
{{- fail (printf "%s has %s, which is execbay's own." (first $) $key) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Of one of our own pods. Takes (list $ component selector annotations). */}}
{{- define "execbay.podMetadata" -}}
{{- $component := index . 1 }}
{{- $values := index (first .).Values $component }}
{{- $selector := index . 2 | fromYaml }}
{{- include "execbay.refuseOwnKeys" (list (print $component ".podLabels") $values.podLabels) }}
{{- include "execbay.refuseOwnKeys" (list (print $component ".podAnnotations") $values.podAnnotations) }}
{{- range $key, $_ := $values.podLabels }}
{{- if hasKey $selector $key }}{{ fail (printf "%s.podLabels has %s, which is execbay's own." $component $key) }}{{ end }}
{{- end -}}
labels: {{- merge $selector $values.podLabels | toYaml | nindent 2 }}
{{- with merge (last .) $values.podAnnotations }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* As JSON. Takes (list $ component). */}}
{{- define "execbay.spread" -}}
{{- $loose := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" }}
{{- $selector := dict "matchLabels" (include "execbay.selector" . | fromYaml) }}
{{- $constraints := list }}
{{- range (index (first .).Values (last .)).topologySpreadConstraints | default (list $loose) }}
{{- $constraints = append $constraints (set (deepCopy .) "labelSelector" (.labelSelector | default $selector)) }}
{{- end }}
{{- toJson $constraints }}
{{- end }}

{{/* As JSON for the operator. */}}
{{- define "execbay.workspacePods" -}}
{{- range list "labels" "annotations" "warmAnnotations" }}
{{- include "execbay.refuseOwnKeys" (list (print "workspacePods." .) (get $.Values.workspacePods . | default dict)) }}
{{- end }}
{{- /* Kubernetes would take $(NAME) for a variable, and $$ for one dollar sign. */}}
{{- toJson .Values.workspacePods | replace "$" "\\u0024" }}
{{- end }}
