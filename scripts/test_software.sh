# shellcheck shell=bash
# Real software for the lab's nodes that Debian lacks, or would start on this machine. It goes to the user's cache.

test_cache=${XDG_CACHE_HOME:-$HOME/.cache}/allclear-tests

# install_conda PREFIX PROGRAM PACKAGE...: unless PREFIX has bin/PROGRAM. Without micromamba, the tests that need it are skipped.
install_conda() {
  if [[ ! -x $1/bin/$2 ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:3}" >&2
  fi
}

# conda_environment VARIABLE DIRECTORY PROGRAM PACKAGE...: the same in the cache, and exports VARIABLE as its prefix.
conda_environment() {
  local prefix=${!1:-$test_cache/$2}
  export "$1=$prefix"
  install_conda "$prefix" "${@:3}"
}

find_conda_software() {
  conda_environment ALLCLEAR_OPEN_MPI_5 openmpi5 mpirun 'openmpi=5'
  conda_environment ALLCLEAR_MPICH_3 mpich3 mpirun 'mpich=3.2.1'
  conda_environment ALLCLEAR_INTEL_MPI intelmpi mpirun impi_rt
  conda_environment ALLCLEAR_MVAPICH mvapich mpirun 'mvapich=4.1'
  conda_environment ALLCLEAR_PYTORCH pytorch-ray ray 'python=3.12' pytorch-cpu numpy accelerate ray-core
  find_pythons
}

# Each Python whose stacks inspect reads, and py-spy to compare with.
find_pythons() {
  export ALLCLEAR_PYTHONS=${ALLCLEAR_PYTHONS:-$test_cache/pythons}
  local version
  for version in 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
    install_conda "$ALLCLEAR_PYTHONS/$version" python "python=$version"
  done
  install_conda "$ALLCLEAR_PYTHONS/3.14t" python python-freethreading=3.14
  install_conda "$ALLCLEAR_PYTHONS/py-spy" py-spy py-spy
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
