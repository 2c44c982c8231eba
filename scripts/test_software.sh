# shellcheck shell=bash
# Real software for the lab's nodes that Debian lacks, or would start on this machine. It goes to the user's cache.

test_cache=${XDG_CACHE_HOME:-$HOME/.cache}/allclear-tests

# conda_environment VARIABLE DIRECTORY PROGRAM PACKAGE...: exports VARIABLE as the prefix that has bin/PROGRAM.
# Without micromamba, the tests that need it are skipped.
conda_environment() {
  local variable=$1 prefix=${!1:-$test_cache/$2} program=$3
  shift 3
  export "$variable=$prefix"
  if [[ ! -x $prefix/bin/$program ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
  fi
}

find_conda_software() {
  conda_environment ALLCLEAR_OPEN_MPI_5 openmpi5 mpirun 'openmpi=5'
  conda_environment ALLCLEAR_MPICH_3 mpich3 mpirun 'mpich=3.2.1'
  conda_environment ALLCLEAR_INTEL_MPI intelmpi mpirun impi_rt
  conda_environment ALLCLEAR_MVAPICH mvapich mpirun 'mvapich=4.1'
  conda_environment ALLCLEAR_PYTORCH pytorch-ray ray 'python=3.12' pytorch-cpu numpy accelerate ray-core
}

# Installing these would start them on this machine, so they are only unpacked, for the lab's nodes.
unpack_services() {
  export ALLCLEAR_SERVICES=${ALLCLEAR_SERVICES:-$test_cache/services}
  [[ ! -d $ALLCLEAR_SERVICES ]] && command -v apt-get >/dev/null || return 0
  local draft=$ALLCLEAR_SERVICES.draft package
  rm -rf "$draft" && mkdir -p "$draft"
  (cd "$draft" && apt-get download -qq firewalld python3-firewall network-manager >&2) || return 0
  for package in "$draft"/*.deb; do dpkg-deb --extract "$package" "$draft" && rm "$package"; done
  mv "$draft" "$ALLCLEAR_SERVICES"
}
