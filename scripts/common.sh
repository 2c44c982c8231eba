# shellcheck shell=bash
# Shared by run.sh, test.sh and .ci/run. All that it prints goes to stderr, so that stdout stays allclear's.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# shellcheck disable=SC2034  # For the scripts that source this one.
build_packages=(g++ cmake ninja-build libfmt-dev nlohmann-json3-dev libcli11-dev libxxhash-dev libgloo-dev
  libtomlplusplus-dev libre2-dev zlib1g-dev libibverbs-dev libdw-dev openssh-client)
# shellcheck disable=SC2034
test_packages=(libgtest-dev libgmock-dev python3 python3-pytest python3-pytest-xdist openssh-server iproute2 nftables
  procps util-linux tcsh fish openmpi-bin libopenmpi-dev mpich libmpich-dev sudo ufw netplan.io slurm-wlm munge
  qemu-system-x86 busybox-static kmod xz-utils iputils-ping ibverbs-providers ibverbs-utils perftest
  iptables dbus-daemon python3-dbus python3-gi python3-jsonschema python3-nftables gir1.2-glib-2.0 libnm0 libndp0
  libcurl3-gnutls zsh prometheus libamdhip64-dev gfortran podman crun git python3-mpi4py)

# Installs those of the given Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is no Debian or Ubuntu. If the build fails, install the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || { echo "As root, run: apt-get install ${missing[*]}" >&2 && return 2; }
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  # A third-party source that is broken must not stop the install.
  "${as_root[@]}" apt-get update -qq >&2 </dev/null || true
  "${as_root[@]}" "$root/scripts/without_services.sh" \
    env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

# build TARGET [CMAKE-OPTION...]
build() {
  local target=$1
  shift
  if (($# > 0)) || [[ ! -f $root/build/build.ninja ]]; then
    cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING "$@" >&2
  fi
  cmake --build "$root/build" --target "$target" >&2 </dev/null
}
