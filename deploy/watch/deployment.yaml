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
  # The volume can be attached to one node only.
  strategy:
    type: Recreate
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
        fsGroup: 42424
        fsGroupChangePolicy: OnRootMismatch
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
            # The audit file goes below it, also for `kubectl exec`.
            - name: XDG_STATE_HOME
              value: /var/lib/audit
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
            - name: audit
              mountPath: /var/lib/audit
      volumes:
        - name: magnum-etc
          secret:
            secretName: magnum-etc
        - name: tmp
          emptyDir: {}
        - name: audit
          persistentVolumeClaim:
            claimName: magnum-cluster-api-fix-audit
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: magnum-cluster-api-fix-audit
  namespace: openstack
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
