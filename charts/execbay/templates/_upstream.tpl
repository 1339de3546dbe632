{{- define "execbay.loginsFolder" -}}
/etc/execbay/logins
{{- end }}

{{/* The company's proxies by name, as JSON. No message here may quote a URL, which might hold a password. */}}
{{- define "execbay.upstreamProxies" -}}
{{- $values := .Values.upstreamProxy }}
{{- $given := deepCopy ($values.named | default dict) }}
{{- if hasKey $given "default" }}{{ fail "upstreamProxy.named can't have the name default, which stands for upstreamProxy.url." }}{{ end }}
{{- if $values.url }}
{{- $_ := set $given "default" (omit $values "named") }}
{{- else if or $values.secretName $values.noProxy $values.resolvesNames }}
{{- fail "upstreamProxy has settings, but no url." }}
{{- end }}
{{- $proxies := dict }}
{{- range $name, $proxy := $given }}
{{- $path := ternary "upstreamProxy" (print "upstreamProxy.named." $name) (eq $name "default") }}
{{- if contains "@" $proxy.url }}
{{- fail (printf "%s.url has a login, which every reader of pods would see. Put it in a Secret as username and password, and set %s.secretName." $path $path) }}
{{- end }}
{{- $port := regexFind ":[0-9]+/?$" $proxy.url | trimAll ":/" | default "80" | atoi }}
{{- if or (not (regexMatch "^http://([A-Za-z0-9][A-Za-z0-9_.-]*|\\[[0-9a-fA-F:]+\\])(:[0-9]{1,5})?/?$" $proxy.url)) (lt $port 1) (gt $port 65535) }}
{{- fail (printf "%s.url must be http://host:port. TLS to the proxy itself is not supported; HTTPS through it is." $path) }}
{{- end }}
{{- $_ := set $proxies $name (omit $proxy "secretName") }}
{{- if $proxy.secretName }}
{{- $_ := set (get $proxies $name) "loginFolder" (printf "%s/%s" (include "execbay.loginsFolder" $) $name) }}
{{- end }}
{{- end }}
{{- toJson $proxies }}
{{- end }}

{{/* The sources of a projected volume that has a folder for each proxy with a Secret, as JSON. */}}
{{- define "execbay.logins" -}}
{{- $sources := list }}
{{- range $name, $proxy := set (deepCopy (.Values.upstreamProxy.named | default dict)) "default" .Values.upstreamProxy }}
{{- with $proxy.secretName }}
{{- $items := list (dict "key" "username" "path" (print $name "/username")) (dict "key" "password" "path" (print $name "/password")) }}
{{- $sources = append $sources (dict "secret" (dict "name" . "items" $items)) }}
{{- end }}
{{- end }}
{{- toJson $sources }}
{{- end }}

{{/* The ConfigMap as a volume's source, or nothing. */}}
{{- define "execbay.caBundleSource" -}}
{{- with .Values.caBundle }}
{{- if and .pem .configMapName }}{{ fail "Set caBundle.pem or caBundle.configMapName, not both." }}{{ end }}
{{- if or .pem .configMapName }}
{{- $name := .configMapName | default (printf "%s-ca-bundle" (include "execbay.name" $)) }}
{{- toJson (dict "name" $name "items" (list (dict "key" .key "path" "ca.crt"))) }}
{{- end }}
{{- end }}
{{- end }}
