# shellcheck shell=bash
# The test node: Debian 13 with systemd and cgroup v2, two sockets of two cores of two threads, and two NUMA nodes.
# It runs in QEMU under software emulation, with no route out. Set `lab` to a short work directory before sourcing this.
: "${lab:?}" "${kubernetes:?}"
node_sources=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
ssh_port=${SSH_PORT:-22022}
kernel_suffix='' kernel_psi=1
node_ssh=(ssh -F /dev/null -i "$lab/id" -p "$ssh_port" -o BatchMode=yes -o LogLevel=ERROR -o StrictHostKeyChecking=no
  -o UserKnownHostsFile=/dev/null -o ConnectTimeout=20 -o ServerAliveInterval=20 -o ServerAliveCountMax=6)

# Runs a command in the guest. Streams and exit status pass through.
guest() { "${node_ssh[@]}" root@127.0.0.1 "$@"; }

# shellcheck disable=SC2016 # The field is apt's.
debian_mirror() {
  apt-get update -qq >&2
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sort -u | sed -n 1p
}

# shellcheck disable=SC2016 # The hook is expanded by mmdebstrap's shell.
build_root() {
  local root=$1
  # The kernel package is only unpacked, which saves initramfs-tools and its slow, large initrd.
  mmdebstrap --mode=root --variant=apt --skip=chroot/mount \
    --include=systemd,systemd-sysv,dbus,udev,kmod,mount,iproute2,iptables,nftables,procps,openssh-server,curl,jq,systemd-oomd,earlyoom,busybox-static,containerd,runc,crun,containernetworking-plugins \
    --customize-hook='chroot "$1" sh -ec "cd /tmp; k=\$(apt-cache depends linux-image-amd64 | sed -n \"s/.*Depends: \(linux-image-.*\)/\1/p\"); apt-get download \$k; dpkg -x linux-image-*.deb /kernel"' \
    trixie "$root" "deb $(debian_mirror) trixie main" >"$lab/mmdebstrap.log" 2>&1
  mv "$root"/kernel/boot/vmlinuz-* "$lab/vmlinuz"
  mv "$root/kernel/usr/lib/modules" "$root/usr/lib/"
  rm -rf "$root/kernel"
  chroot "$root" depmod "$(ls "$root/usr/lib/modules")"
}

# build_initrd KERNEL_ROOT FILE [MODULE...]
# Just enough to mount the disk, since virtio_blk and ext4 are modules in Debian's kernel.
build_initrd() {
  local root=$1 initrd=$2.d module name
  mkdir -p "$initrd"/{bin,dev,new,modules}
  cp "$lab/rootfs/usr/bin/busybox" "$initrd/bin/"
  {
    printf '#!/bin/busybox sh\n/bin/busybox mount -t devtmpfs dev /dev\n'
    chroot "$root" modprobe -S "$(ls "$root/lib/modules")" -a --show-depends virtio_pci virtio_blk crc32c_generic ext4 "${@:3}" |
      awk '$1 == "insmod" && $2 !~ /intel/ && !seen[$2]++ { print $2 }' | while read -r module; do
      name=$(basename "$module" .xz)
      xz -dcf "$root$module" >"$initrd/modules/$name"
      echo "/bin/busybox insmod /modules/$name"
    done
    echo '/bin/busybox mount -t ext4 /dev/vda /new && exec /bin/busybox switch_root /new /sbin/init'
  } >"$initrd/init"
  chmod +x "$initrd/init"
  (cd "$initrd" && find . | cpio --quiet -o -H newc) >"$2"
}

# Has the next boot use Debian 12's Linux 6.1, with PSI off as on RHEL. The disk has no modules for it, so the initrd has.
use_old_kernel() {
  local root=$lab/old-kernel
  kernel_suffix=-old kernel_psi=0
  [[ ! -e $lab/vmlinuz-old ]] || return 0
  rm -rf --one-file-system "$root"
  mmdebstrap --mode=root --variant=extract --include=linux-image-amd64 \
    bookworm "$root" "deb $(debian_mirror) bookworm main" >"$lab/mmdebstrap-old.log" 2>&1
  chroot "$root" /sbin/depmod "$(ls "$root/lib/modules")"
  build_initrd "$root" "$lab/initrd-old" virtio_net virtio_rng 9p 9pnet_virtio
  mv "$root"/boot/vmlinuz-* "$lab/vmlinuz-old"
  rm -rf --one-file-system "$root"
}

# An image of busybox, as an archive of one layer, so that no registry is ever asked. By itself it only waits.
build_busybox() {
  local image=$lab/image.d applet
  mkdir -p "$image/fs/bin"
  cp "$lab/rootfs/usr/bin/busybox" "$image/fs/bin/"
  for applet in grep md5sum sh sleep timeout; do ln -sf busybox "$image/fs/bin/$applet"; done
  tar -C "$image/fs" --sort=name --mtime=@0 -cf "$image/layer.tar" .
  printf '{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/bin"],"Cmd":["sleep","86400"]},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(sha256sum <"$image/layer.tar" | cut -c1-64)" >"$image/config.json"
  echo '[{"Config":"config.json","RepoTags":["localhost/pause:1","localhost/busybox:1"],"Layers":["layer.tar"]}]' >"$image/manifest.json"
  tar -C "$image" -cf "$lab/share/busybox.tar" manifest.json config.json layer.tar
}

# Builds the guest's disk, with a Java runtime cut from the host's JDK. Does nothing if it is there.
build_node() {
  local root=$lab/rootfs
  [[ ! -e $lab/base.img ]] || return 0
  rm -rf --one-file-system "$root"
  build_root "$root"
  build_initrd "$root" "$lab/initrd"
  cp "$kubernetes/bin/kubelet" "$root/usr/local/bin/"
  cut_java_runtime "$root/opt/jdk"
  ln -s /opt/jdk/bin/java "$root/usr/local/bin/java"
  cp -r "$node_sources/guest/." "$root/"
  [[ -f $lab/id ]] || ssh-keygen -q -t ed25519 -N '' -C test-node -f "$lab/id"
  install -D -m 600 "$lab/id.pub" "$root/root/.ssh/authorized_keys"
  echo node1 >"$root/etc/hostname"
  echo '127.0.0.1 localhost node1' >"$root/etc/hosts"
  rm -f "$root/etc/resolv.conf" "$root/etc/apt/sources.list"
  mkdir -p "$root/mnt/host" "$root/etc/kubernetes/manifests"
  : >"$root/etc/resolv.conf"
  SYSTEMD_LOG_LEVEL=err chroot "$root" systemctl -q disable containerd.service earlyoom.service systemd-oomd.service systemd-oomd.socket
  SYSTEMD_LOG_LEVEL=err chroot "$root" systemctl -q enable test-net.service
  SYSTEMD_LOG_LEVEL=err chroot "$root" systemctl -q mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
    fstrim.timer getty.target ldconfig.service systemd-logind.service systemd-hwdb-update.service
  mke2fs -q -t ext4 -d "$root" "$lab/base.img.new" 8G
  mv "$lab/base.img.new" "$lab/base.img"
}

start_qemu() {
  # Eight emulated CPUs must not starve the host. Nehalem has POPCNT and no AVX2, unlike most hosts.
  nice -n 19 qemu-system-x86_64 -accel tcg,thread=multi,tb-size=1024 -machine q35 -cpu Nehalem \
    -nodefaults -display none -no-reboot -smp 8,sockets=2,cores=2,threads=2 -m 6G \
    -object memory-backend-ram,id=m0,size=3G -numa node,nodeid=0,memdev=m0,cpus=0-3 \
    -object memory-backend-ram,id=m1,size=3G -numa node,nodeid=1,memdev=m1,cpus=4-7 -numa dist,src=0,dst=1,val=21 \
    -kernel "$lab/vmlinuz$kernel_suffix" -initrd "$lab/initrd$kernel_suffix" \
    -append "console=ttyS0 quiet panic=-1 psi=$kernel_psi mitigations=off nokaslr net.ifnames=0 nowatchdog no_timer_check tsc=reliable cryptomgr.notests apparmor=0 audit=0" \
    -drive "file=$lab/base.img,format=raw,if=virtio,snapshot=on" -device virtio-rng-pci \
    -virtfs "local,path=$lab/share,mount_tag=host,security_model=none" \
    -netdev "user,id=n0,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:$ssh_port-:22" -device virtio-net-pci,netdev=n0,romfile= \
    -serial "file:$lab/console.log" -pidfile "$lab/qemu.pid" -daemonize
}

# Boots a fresh guest, whose disk writes are thrown away. $lab/share is its /mnt/host.
boot_node() {
  local deadline=$((SECONDS + 300))
  mkdir -p "$lab/share"
  start_qemu
  # The kernel patches its own code at boot, and whenever the first CPU quota comes or the last goes. Under emulation
  # that can make it panic, which ends QEMU. So one quota is set here for good, and a panic until then is tried again.
  until guest 'systemd-run -q -p CPUQuota=10% sleep infinity' 2>/dev/null; do
    if ((SECONDS > deadline)); then
      tail -n 40 "$lab/console.log" >&2
      return 1
    fi
    # An emulated CPU can also lose its timer at boot, and then the guest never comes up.
    ! grep -q 'Possible timer handling issue' "$lab/console.log" || stop_node
    [[ -e $lab/qemu.pid ]] || start_qemu
    sleep 1
  done
}

# The kernel patches itself for a tracepoint too, so the same panic can come whenever an agent starts or stops.
has_emulation_failed() {
  grep -q 'Oops: int3' "$lab/console.log" && echo "the emulated kernel panicked while it patched its own code" >&2
}

# Ends the guest by its process id, and only if that process names this work directory.
stop_node() {
  local pid
  pid=$(cat "$lab/qemu.pid" 2>/dev/null) || return 0
  if grep -qaF "$lab" "/proc/$pid/cmdline" 2>/dev/null; then
    kill "$pid"
    timeout 30 tail --pid "$pid" -f /dev/null
  fi
}
