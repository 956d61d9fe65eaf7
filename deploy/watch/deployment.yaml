---
# For OpenStack-Helm and Atmosphere: the conductor's image, service account
# and configuration.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: magnum-cluster-api-fix-watch
  namespace: openstack
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: magnum-cluster-api-fix-watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: magnum-cluster-api-fix-watch
    spec:
      serviceAccountName: magnum-conductor
      nodeSelector:
        openstack-control-plane: enabled
      # The step in hand is finished first, and it may be a call to Helm.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 42424
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: watch
          image: registry.example.org/magnum:2026.1-fix
          command:
            - magnum-cluster-api-fix
            - --config-file=/etc/magnum/magnum.conf
            - watch
            - --metrics-host=$(POD_IP)
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            - name: HOME
              value: /tmp
          ports:
            - name: metrics
              containerPort: 9811
          readinessProbe:
            httpGet:
              path: /metrics
              port: metrics
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: magnum-etc
              mountPath: /etc/magnum
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: magnum-etc
          secret:
            secretName: magnum-etc
        - name: tmp
          emptyDir: {}
