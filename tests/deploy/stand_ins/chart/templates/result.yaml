{{- define "ini" }}
{{- range $section, $options := . }}
[{{ $section }}]
{{- range $name, $value := $options }}
{{- if kindIs "slice" $value }}
{{ $name }} = {{ join "," $value }}
{{- else if not (kindIs "invalid" $value) }}
{{ $name }} = {{ $value }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: result
data:
  {{- toYaml .Values.images.tags | nindent 2 }}
  magnum.conf: {{ include "ini" .Values.conf.magnum | quote }}
  logging.conf: {{ include "ini" .Values.conf.logging | quote }}
