# A manifest from a name and containers such as "init cpu=1/2 memory=1Gi", where each amount is request/limit or one for both.
# The first word may be init, sidecar, or pod for the pod's own amounts.
def resources: [splits(" ") | capture("(?<key>.*)=(?<request>[^/]*)(/(?<limit>.*))?")]
  | {requests: map({key, value: .request}) | from_entries,
     limits: map({key, value: (.limit // .request)} | select(.value != "")) | from_entries};

$ARGS.positional as [$name]
| [$ARGS.positional[1:] | to_entries[]
   | {role: (.value | split(" ")[0]), name: "c\(.key)", image: "localhost/pause:1", imagePullPolicy: "Never", resources: (.value | resources)}]
| {apiVersion: "v1", kind: "Pod", metadata: {$name}, spec: ({
    hostNetwork: true,
    terminationGracePeriodSeconds: 0,
    initContainers: map(select(.role == "init") + {command: ["/bin/busybox", "true"]}, select(.role == "sidecar") + {restartPolicy: "Always"} | del(.role)),
    containers: map(select(.role | IN("init", "sidecar", "pod") | not) | del(.role))
  } + (map(select(.role == "pod") | {resources}) | add))}
