# Harvests one shard in each pod of a Kubernetes Indexed Job. See cluster.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: fluxtrace-harvest
spec:
  completionMode: Indexed
  completions: 8 # the same number ends --shard below
  parallelism: 8
  backoffLimitPerIndex: 3
  podReplacementPolicy: Failed # two pods must never fill one shard's folder
  podFailurePolicy:
    rules:
      - action: Ignore # an eviction is not a failure: the next pod resumes
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailJob # wrong usage
        onExitCodes:
          operator: In
          values: [2]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: harvest
          image: your-image # the repository at /repo, its environment, fluxtrace, and debugpy at /opt/debugpy
          command: [fluxtrace]
          args:
            - harvest
            - --repo=/repo
            - --debugpy=/opt/debugpy
            - --questions=400
            - --seed=1
            - --jobs=2
            - --shard=$(SHARD)/8
            - --output=/results/shards/$(SHARD)
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: HOME
              value: /tmp
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: fluxtrace-results # ReadWriteMany
