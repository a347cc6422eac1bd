# Runs a table in four shards. The volume holds the project, and gets each shard's results.
# Afterwards: mockwright merge results/shard-*.jsonl --min-pass-rate 90%
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      # The group lets the image's user write its results to the volume.
      securityContext: {runAsNonRoot: true, fsGroup: 1000}
      containers:
        - name: mockwright
          image: mockwright:0.1.0 # built from Mockwright's Dockerfile
          command: [sh, -ec]
          # SQLite needs a local disk, so each pod runs on a copy. Indexes count from 0, shards from 1.
          args:
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              cp -r /shared/project/. .
              # The copy is deleted with the pod, so its recordings go to the volume, even on failure.
              saved="/shared/results/recordings-$shard"
              trap 'if [ -d recordings ]; then mkdir -p "$saved"; cp -r recordings/. "$saved"; fi' EXIT
              mockwright run tables/refunds.yaml --shard "$shard/4" \
                -o "/shared/results/shard-$shard.jsonl" --min-pass-rate 0 --max-not-graded 100%
          workingDir: /project
          envFrom:
            - secretRef: {name: model-keys}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: shared, mountPath: /shared}
            - {name: work, mountPath: /project}
      volumes:
        - name: shared
          persistentVolumeClaim: {claimName: evaluation}
        - name: work
          emptyDir: {}
