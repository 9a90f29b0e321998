# shellcheck shell=bash disable=SC2154 # image is set in image.sh
# Starts a Kubernetes node and its control plane. There is no kube-proxy or cluster DNS: pods are
# reached at their own addresses.

node_ip=10.200.0.1

start_control_plane() {
  local keys=$WORK/keys token
  mkdir "$keys"
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$keys/tokens.csv"
  openssl genrsa -out "$keys/accounts.key" 2048 2>/dev/null
  daemon etcd --data-dir "$WORK/etcd" --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  daemon kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir "$keys" --bind-address 127.0.0.1 \
    --advertise-address "$node_ip" --service-cluster-ip-range 10.201.0.0/24 --authorization-mode RBAC \
    --token-auth-file "$keys/tokens.csv" --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$keys/accounts.key" --service-account-signing-key-file "$keys/accounts.key" \
    --kubelet-preferred-address-types InternalIP
  await 60 test -s "$keys/apiserver.crt"
  export KUBECONFIG=$WORK/kubeconfig KUBECACHEDIR=$WORK/kubectl HELM_CACHE_HOME=$WORK/helm
  {
    kubectl config set-cluster e2e --server https://127.0.0.1:6443 --certificate-authority "$keys/apiserver.crt"
    kubectl config set-credentials admin --token "$token"
    kubectl config set-context e2e --cluster e2e --user admin
    kubectl config use-context e2e
  } >/dev/null
  await 180 kubectl get --raw /readyz
  daemon kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file "$keys/apiserver.crt" --flex-volume-plugin-dir "$WORK/plugins"
  daemon kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
}

start_containerd() {
  mkdir "$WORK/cni"
  cat >"$WORK/cni/pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.202.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  cat >"$WORK/containerd.toml" <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$WORK/cni"}
END
  daemon containerd --config "$WORK/containerd.toml"
  await 60 ctr version
  local_image pause sleep
  buildah config --cmd '' --entrypoint '["sleep", "infinity"]' pause
  buildah commit -q --rm pause localhost/pause >/dev/null
  for name in localhost/pause:latest "$image"; do
    buildah push -q "$name" "docker-archive:$WORK/image.tar:$name"
    ctr -n k8s.io images import "$WORK/image.tar" >/dev/null
    rm "$WORK/image.tar"
  done
}

start_kubelet() {
  # The kubelet would change these for the whole machine, so it is shown the values that it wants.
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"$WORK/${setting##*/}"
    mount --bind "$WORK/${setting##*/}" "/proc/sys/${setting%=*}"
  done
  cat >"$WORK/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node_ip
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
protectKernelDefaults: true
makeIPTablesUtilChains: false
failSwapOn: false
failCgroupV1: false
oomScoreAdj: 0
resolvConf: ""
volumePluginDir: $WORK/plugins
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 100Mi}
END
  daemon kubelet --config "$WORK/kubelet.yaml" --kubeconfig "$KUBECONFIG" --node-ip "$node_ip"
}

start_node() {
  step "Start a Kubernetes node"
  ip address add "$node_ip/32" dev lo
  start_control_plane
  start_containerd
  start_kubelet
  await 180 kubectl wait --for condition=Ready node/node --timeout 5s
  kubectl label namespace default pod-security.kubernetes.io/enforce=restricted
}
