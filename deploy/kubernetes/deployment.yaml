# Needs the Secret `logitserve` and the ConfigMap `logitserve-models`: see docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: logitserve
spec:
  # No `replicas`: applying this file again would overrule the autoscaler.
  selector:
    matchLabels: {app: logitserve}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app: logitserve}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      automountServiceAccountToken: false
      # A Service's variables could be taken for LOGITSERVE_* settings.
      enableServiceLinks: false
      # Longer than the drain, plus the 30 s that requests in flight get.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: logitserve}
      containers:
        - name: logitserve
          image: logitserve:0.1.0 # build it, push it, and put its name here
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: LOGITSERVE_MODELS, value: /models}
            # Requests still arrive for a moment after SIGTERM, until every node has heard.
            - {name: LOGITSERVE_DRAIN_SECONDS, value: "10"}
          envFrom:
            - secretRef: {name: logitserve}
          # No probe queries the database. A pod that has never reached it is live but not ready.
          startupProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 1
            failureThreshold: 600  # The first start after an upgrade migrates the case log.
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
          resources:
            # No CPU limit: one worker takes about a core at most, and throttling adds latency.
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No `subPath`: such a mount never sees a change to the ConfigMap.
            - {name: models, mountPath: /models, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          configMap: {name: logitserve-models}
        # The local copy of the versions, with which a container restarts while the database is down.
        - name: state
          emptyDir: {sizeLimit: 1Gi}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
