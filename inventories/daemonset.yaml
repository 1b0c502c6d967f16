# An idle pod on each RDMA node, for railcheck to run its agent in:
#
#   kubectl apply -f daemonset.yaml
#   railcheck run --via kubectl --namespace railcheck --selector app=railcheck
#
# Change the nodeSelector to fit your cluster. Where nodes cannot reach a package mirror, name an
# image of your own that has the packages below, and run only `sleep infinity`.
apiVersion: v1
kind: Namespace
metadata:
  name: railcheck
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: railcheck
  namespace: railcheck
spec:
  selector:
    matchLabels:
      app: railcheck
  template:
    metadata:
      labels:
        app: railcheck
    spec:
      nodeSelector:
        feature.node.kubernetes.io/rdma.available: "true" # from Node Feature Discovery
      tolerations:
        - operator: Exists # A tainted or cordoned node is the one that needs the test.
      hostNetwork: true # for the node's own interfaces and GIDs
      hostPID: true # to see whether other people's jobs use the node
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      containers:
        - name: railcheck
          image: debian:12-slim
          command:
            - sh
            - -ec
            - |
              apt-get update
              apt-get install -y --no-install-recommends libibverbs1 ibverbs-providers \
                librdmacm1 infiniband-diags iputils-ping iperf3 mstflint
              touch /run/ready
              exec sleep infinity
          readinessProbe:
            exec:
              command: [test, -e, /run/ready]
          securityContext:
            privileged: true # for /dev/infiniband and locked memory, without a device plugin
