# shellcheck shell=bash
# What the scripts share: finding or installing tools, and building the checkout.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
kubernetes=$checkout/target/kubernetes
build_tools=(javac:default-jdk-headless mvn:maven cmake:cmake make:make gcc:gcc /usr/include/stdio.h:libc6-dev)
# shellcheck disable=SC2034 # For the scripts that shape traffic.
network_tools=(/sbin/tc:iproute2 /usr/sbin/nft:nftables)
# shellcheck disable=SC2034 # For the scripts that want the BPF probes in the build.
probe_tools=(clang:clang /usr/include/bpf/libbpf.h:libbpf-dev)

say() { printf 'ullage: %s\n' "$*" >&2; }

project_version() { sed -n 's#^  <version>\(.*\)</version>#\1#p' "$checkout/pom.xml"; }

# Prints the Debian package of each COMMAND:PACKAGE or /FILE:PACKAGE that this machine lacks.
missing_packages() {
  local tool
  for tool; do
    [[ ${tool%%:*} == /* && -e ${tool%%:*} ]] || command -v "${tool%%:*}" >/dev/null || echo "${tool#*:}"
  done
}

# Installs what is missing if that is in our power, and otherwise names it and fails.
need_tools() {
  local packages
  mapfile -t packages < <(missing_packages "$@")
  ((${#packages[@]} > 0)) || return 0
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    say "missing tools; on Debian or Ubuntu, have root run: apt-get install ${packages[*]}"
    return 3
  fi
  say "installing ${packages[*]}"
  { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"; } \
    </dev/null >&2 || return 3
}

need_build_tools() {
  [[ -z ${JAVA_HOME:-} ]] || PATH=$JAVA_HOME/bin:$PATH
  need_tools "${build_tools[@]}" || return
  local version
  version=$(javac -version 2>&1 | sed -n 's/^javac \([0-9]*\).*/\1/p')
  if ((version < 17)); then
    say "this JDK is too old; install version 17 or later (openjdk-17-jdk-headless) and point JAVA_HOME at it"
    return 3
  fi
}

# Puts etcd, the programs of Kubernetes and Helm in $kubernetes, and the oldest servers that Ullage supports beside it.
need_kubernetes() {
  [[ ! -x $kubernetes/bin/helm || ! -x $kubernetes-1.30/bin/kube-apiserver ]] || return 0
  if ! command -v micromamba >/dev/null; then
    say "the programs of Kubernetes come from conda-forge; install micromamba"
    return 3
  fi
  micromamba create -y -q -p "$kubernetes" -c conda-forge kubernetes-{server,node,client}=1.34.3 etcd=3.4.16 kubernetes-helm </dev/null >&2 &&
    micromamba create -y -q -p "$kubernetes-1.30" -c conda-forge kubernetes-server=1.30.3 </dev/null >&2
}

# Puts promtool in target. Its package is only unpacked, since installing it would start a Prometheus.
need_promtool() (
  mkdir -p "$checkout/target/promtool" && cd "$checkout/target/promtool" || return
  [[ ! -x usr/bin/promtool ]] || return 0
  ((EUID != 0)) || apt-get update -qq
  { apt-get download -qq promtool || apt-get download -qq prometheus; } 2>/dev/null &&
    dpkg-deb --fsys-tarfile ./*.deb | tar x ./usr/bin/promtool
)

# After a build under sudo, gives what root made to the checkout's owner.
hand_back() {
  ((EUID == 0)) && [[ ! -O $checkout ]] || return 0
  find "$checkout"/{.,java/*,bench}/target -user 0 -exec chown -h --reference="$checkout" {} + 2>/dev/null || true
}

# CMake refuses a build directory that was made for another path, as after a move of the checkout.
drop_moved_builds() {
  local cache
  for cache in "$checkout"/target/native*/CMakeCache.txt; do
    [[ ! -e $cache || $(sed -n 's/^CMAKE_HOME_DIRECTORY:INTERNAL=//p' "$cache") -ef $checkout ]] || rm -r "${cache%/*}"
  done
}

# Whether anything that goes into a build is newer than the stamp $1. A deleted file shows in its directory's time.
# The headers of libbpf count too, since a build that was made without them lacks the probe.
is_stale() {
  [[ ! -e $1 ]] || [[ -n $(find "$checkout"/{pom.xml,CMakeLists.txt,native,proto,scripts/lib} "$checkout"/java/*/{pom.xml,src} \
    /usr/include/bpf "${@:2}" -newer "$1" -print -quit 2>/dev/null) ]]
}

# build STAMP MODULE [MORE-SOURCES...]: builds the module unless it is up to date. Output goes to stderr.
build() (
  stamp=$checkout/target/$1 module=$2
  is_stale "$stamp" "${@:3}" || exit 0
  need_build_tools || exit
  cd "$checkout" || exit
  trap hand_back EXIT
  mkdir -p target
  exec 9>target/build.lock || exit 3
  flock 9
  is_stale "$stamp" "${@:3}" || exit 0
  say "building; the first build downloads its libraries and takes a minute or two"
  drop_moved_builds
  touch "$stamp.started"
  if ! mvn -B -Dmaven.test.skip -pl "$module" -am package </dev/null >target/build.log 2>&1; then
    grep -E 'ERROR|error' target/build.log | head -n 20 >&2
    say "the build failed; the whole log is $checkout/target/build.log"
    exit 1
  fi
  mv "$stamp.started" "$stamp"
)

# cut_java_runtime DIRECTORY: as much of this JDK as Ullage needs. Chronicle Map will not start without the compiler.
cut_java_runtime() {
  jlink --add-modules java.se,jdk.compiler,jdk.crypto.ec,jdk.httpserver,jdk.management,jdk.net,jdk.security.auth,jdk.unsupported \
    --strip-java-debug-attributes --no-header-files --no-man-pages --output "$1"
  "$1/bin/java" -Xshare:dump >/dev/null
}

# Runs Java with the product's own options and native libraries.
java_beside_ullage() {
  local lib=$checkout/target/ullage/lib
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" "@$lib/access.options" "@$lib/jvm.options" -Xmx512m -Xmn64m \
    "-D"{java.library,jna.library,jna.boot.library}".path=$lib/native" "-Dullage.checkout=$checkout" "$@"
}
