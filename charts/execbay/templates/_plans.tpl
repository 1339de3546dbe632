{{/* The plans as JSON for the operator. What it could not use fails the install instead. */}}
{{- define "execbay.catalogue" -}}
{{- $plans := dict }}
{{- range $name, $plan := .Values.plans }}
{{- if not (kindIs "invalid" $plan) }}
{{- $_ := set $plans $name $plan }}
{{- range $resource, $_ := $plan.ceilings }}
{{- if not (regexMatch "^(cpu|memory|storage|[a-z0-9][-a-z0-9.]*/[A-Za-z0-9][-A-Za-z0-9_.]*)$" $resource) }}
{{- fail (printf "plans.%s.ceilings: %s is not cpu, memory, storage, or an extended resource such as nvidia.com/gpu." $name $resource) }}
{{- end }}
{{- end }}
{{- with $plan.budget }}
{{- if gt (include "execbay.seconds" .runtime | atoi) (include "execbay.seconds" .window | atoi) }}
{{- fail (printf "plans.%s.budget: runtime is longer than window." $name) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $known := keys $plans | sortAlpha | join ", " }}
{{- if not (hasKey $plans .Values.defaultPlan) }}
{{- fail (printf "defaultPlan names %s, which is not under plans: %s." .Values.defaultPlan $known) }}
{{- end }}
{{- range $namespace, $choice := .Values.namespacePlans }}
{{- range concat ($choice.allowed | default (list)) (compact (list $choice.default)) }}
{{- if not (hasKey $plans .) }}
{{- fail (printf "namespacePlans.%s names %s, which is not under plans: %s." $namespace . $known) }}
{{- end }}
{{- end }}
{{- $default := $choice.default | default $.Values.defaultPlan }}
{{- if and $choice.allowed (not (has $default $choice.allowed)) }}
{{- fail (printf "namespacePlans.%s: the default, %s, is not among the allowed plans." $namespace $default) }}
{{- end }}
{{- end }}
{{- toJson (dict "plans" $plans "defaultPlan" .Values.defaultPlan "namespacePlans" .Values.namespacePlans) }}
{{- end }}

{{- define "execbay.seconds" -}}
{{- $total := 0 }}
{{- range regexFindAll "[0-9]+[dhms]" . -1 }}
{{- $total = add $total (mul (regexFind "[0-9]+" . | atoi) (get (dict "d" 86400 "h" 3600 "m" 60 "s" 1) (trunc -1 .))) }}
{{- end }}
{{- $total }}
{{- end }}
