#!/usr/bin/env bash
# scripts/fuzz.sh [SECONDS [TARGET...]]: runs the parsers' fuzzers side by side, under ASan and UBSan.
# An input that fails is left in build-fuzz/, beside each target's log and corpus.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cd "$root"

seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]} > 0)) || targets=(hosts logs dumps messages snapshots inspections memory elf)

install_packages "${build_packages[@]}" clang libclang-rt-dev
cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DALLCLEAR_FUZZERS=ON -DALLCLEAR_WARNINGS_AS_ERRORS=OFF \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS='-gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
cmake --build build-fuzz --target "${targets[@]/%/_fuzzer}"

seed() {
  case $1 in
    hosts) cp tests/samples/hostfile-* "$2" ;;
    logs) cp --backup=numbered tests/cases/*/*.log tests/samples/*.txt "$2" && gzip -c tests/cases/gpu/g009.log >"$2/packed" ;;
    dumps) cp --backup=numbered tests/cases/*/*-dumps/* tests/cases/watchdog/ras-* tests/cases/rig/torchrun-{worker,chained}.log "$2" ;;
    messages) echo '{"arguments":["a"],"task":true,"changes":[{"name":"A","value":"1"}],"settings":[]}' >"$2/spawn" ;;
    snapshots) cp tests/snapshots/*.json "$2" ;;
    inspections) cp tests/inspections/*.json "$2" ;;
    memory) printf '%s\0' xdebugpy code str gloo:barrier >"$2/words" ;;
    elf) cc -s -Wl,-z,noseparate-code tests/fuzz/elf_seed.c -o "$2/seed" ;;
  esac
}

declare -A running
for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target"
  seed "$target" "build-fuzz/corpus/$target"
  "build-fuzz/${target}_fuzzer" -max_total_time="$seconds" -timeout=120 -artifact_prefix="build-fuzz/$target-" \
    "build-fuzz/corpus/$target" >"build-fuzz/$target.log" 2>&1 &
  running[$target]=$!
done
status=0
for target in "${targets[@]}"; do
  wait "${running[$target]}" || status=1
  echo "$target: $(tail -n 1 "build-fuzz/$target.log")"
done
exit "$status"
