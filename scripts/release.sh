#!/usr/bin/env bash
# Builds archives and .deb packages for x86-64 and aarch64 into build/release/dist. They need only glibc 2.17.
# It runs on x86-64 Debian 12, and takes its compilers from conda-forge through micromamba.
# With --test, it then runs tests/release on them; further arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

work=$root/build/release
tools=${XDG_CACHE_HOME:-$HOME/.cache}/allclear-release
machines=(x86_64 aarch64)
# Compiled in, linked in, or sent along with the Gloo module or libdw.
shipped=(libfmt-dev nlohmann-json3-dev libcli11-dev libxxhash-dev libtomlplusplus-dev libre2-dev zlib1g-dev libgloo0
  libhiredis0.14 libibverbs1 libnl-3-200 libnl-route-3-200 libdw1 libelf1 liblzma5 libbz2-1.0 zlib1g)
declare -A debian_name=([x86_64]=amd64 [aarch64]=arm64) other=([x86_64]=aarch64 [aarch64]=x86_64)
version=$(sed -n 's/^project(allclear VERSION \([0-9.]*\).*/\1/p' "$root/CMakeLists.txt")

get_compilers() {
  [[ ! -x $tools/compilers/bin/aarch64-conda-linux-gnu-g++ ]] || return 0
  command -v micromamba >/dev/null || { echo "This needs micromamba on PATH." >&2 && exit 2; }
  micromamba create --yes --quiet --prefix "$tools/compilers" --channel conda-forge \
    gxx_impl_linux-{64,aarch64}=15.2 sysroot_linux-{64,aarch64}=2.17
}

# Debian's packages for that machine, unpacked. The lists are our own, so that the system's stay as they are.
get_libraries() {
  [[ ! -d $tools/$1 ]] || return 0
  local draft=$tools/draft package
  rm -rf "$draft" && mkdir -p "$draft/lists/partial"
  local apt=(apt-get -qq -o "APT::Architecture=${debian_name[$1]}" -o "APT::Architectures=${debian_name[$1]}"
    -o "Dir::State::Lists=$draft/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$draft")
  "${apt[@]}" update || true  # A third-party source may be broken.
  (cd "$draft" && "${apt[@]}" download "${shipped[@]}" libgloo-dev libibverbs-dev libdw-dev libelf-dev libgtest-dev \
    libgmock-dev linux-libc-dev)
  dpkg-deb --extract "$draft"/linux-libc-dev_*.deb "$draft/linux" && rm "$draft"/linux-libc-dev_*.deb
  for package in "$draft"/*.deb; do dpkg-deb --extract "$package" "$draft/tree"; done
  # verbs.h needs these; the kernel's other headers are to be the old ones of the compilers.
  cp -r "$draft/linux/usr/include/rdma" "$draft/tree/usr/include"
  mv "$draft/tree" "$tools/$1" && rm -rf "$draft"
}

# cross MACHINE COMPILER DIRECTORY TARGET [CMAKE-OPTION...]
cross() {
  cmake -S "$root" -B "$3" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1" \
    -DCMAKE_CXX_COMPILER="$2" -DCMAKE_PREFIX_PATH="$tools/$1/usr" -DCMAKE_LIBRARY_ARCHITECTURE="$1-linux-gnu" \
    -DALLCLEAR_WARNINGS_AS_ERRORS=OFF "${@:5}"
  cmake --build "$3" --target "$4" -- -k 0
}

# The Gloo module shares the node's C++ library with Debian's Gloo, so it gets Debian's compiler.
build_for() {
  cross "$1" "$tools/compilers/bin/$1-conda-linux-gnu-g++" "$work/$1" allclear -DALLCLEAR_PORTABLE=ON -DALLCLEAR_TESTS=ON
  cross "$1" "$1-linux-gnu-g++" "$work/$1-module" allclear_gloo
  cmake --build "$work/$1-module" --target allclear_elfutils
  cp -r "$work/$1-module"/{gloo,elfutils} "$work/$1"
}

# stage MACHINE PREFIX: an installation, with the other machine's agent and libraries.
stage() {
  local package guest=$2/lib/allclear/${other[$1]}
  cmake --install "$work/$1" --prefix "$2" >/dev/null
  mkdir -p "$guest" && cp -r "$work/${other[$1]}"/{allclear,gloo,elfutils} "$guest"
  cp -r "$work/$1"/{gloo,elfutils} "$2/lib/allclear"
  "$tools/compilers/bin/$1-conda-linux-gnu-strip" "$2/bin/allclear" "$2"/lib/allclear/gloo/*
  "$tools/compilers/bin/${other[$1]}-conda-linux-gnu-strip" "$guest/allclear" "$guest"/gloo/*
  mkdir -p "$2/share/man/man1"
  "$root/packaging/man_page.sh" "$work/x86_64/allclear" "$2/share/man/man1/allclear.1"
  for package in "${shipped[@]}"; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$2/share/doc/allclear/licences/${package%-dev}"
  done
}

package() {
  local name=allclear-$version-linux-$1 tree=$work/stage
  rm -rf "$tree" && mkdir -p "$tree/deb/DEBIAN"
  stage "$1" "$tree/$name"
  tar -C "$tree" --owner=0 --group=0 -czf "$work/dist/$name.tar.gz" "$name"
  mv "$tree/$name" "$tree/deb/usr"
  gzip -9n "$tree/deb/usr/share/man/man1/allclear.1"
  sed "s/@VERSION@/$version/; s/@ARCHITECTURE@/${debian_name[$1]}/" "$root/packaging/control" >"$tree/deb/DEBIAN/control"
  # JetPack 4's dpkg knows no newer compression.
  dpkg-deb --root-owner-group -Zxz --build "$tree/deb" "$work/dist"
}

install_packages "${build_packages[@]}" g++-aarch64-linux-gnu xz-utils
mkdir -p "$tools"
get_compilers
for machine in "${machines[@]}"; do
  get_libraries "$machine"
  build_for "$machine"
done
rm -rf "$work/dist" && mkdir -p "$work/dist"
for machine in "${machines[@]}"; do package "$machine"; done
(cd "$work/dist" && sha256sum -- * >../SHA256SUMS && mv ../SHA256SUMS .)

if [[ ${1:-} == --test ]]; then
  install_packages "${test_packages[@]}" qemu-user-static man-db git
  cmake --build "$work/aarch64" --target unit_tests
  cd "$root"
  ALLCLEAR_ARM_ROOT=$tools/compilers/aarch64-conda-linux-gnu/sysroot /usr/bin/python3 -m pytest tests/release "${@:2}"
fi
