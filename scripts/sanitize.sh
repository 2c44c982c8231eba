#!/usr/bin/env bash
# sanitize.sh address|thread [PYTEST-ARGUMENT...]: the unit and lab tests under ASan with UBSan, or under TSan.
# Run ./test.sh first, for the packages.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/test_software.sh
source "$root/scripts/test_software.sh"
cd "$root"

case ${1:-} in
  address) sanitizers=address,undefined ;;
  thread) sanitizers=thread ;;
  *) echo "usage: $0 address|thread [PYTEST-ARGUMENT...]" >&2 && exit 2 ;;
esac
install_packages clang libclang-rt-dev
find_conda_software
unpack_services
export ALLCLEAR_BUILD=$PWD/build/$1
# Every lab node loads the executable, and g++ with UBSan makes it 300 MB.
cmake -S . -B "$ALLCLEAR_BUILD" -G Ninja --log-level=WARNING -DALLCLEAR_TESTS=ON -DALLCLEAR_WARNINGS_AS_ERRORS=OFF \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS=-O1 -DALLCLEAR_SANITIZE="$sanitizers"
cmake --build "$ALLCLEAR_BUILD"
rm -rf "$ALLCLEAR_BUILD/reports" && mkdir -m 777 "$ALLCLEAR_BUILD/reports"

status=0
"$ALLCLEAR_BUILD/unit_tests" --gtest_brief=1 || status=1
if [[ $1 == address ]]; then
  # The emulated machines, 128 nodes, or a limited address space have too little memory for it.
  # And a rank that is stopped nine tenths of the time misses its deadline.
  tests=(tests/cli --ignore=tests/cli/test_{rdma,scale,stacked_ports}.py -k 'not yama and not absurd_input and not one_pause')
else
  # Only `run` and the Gloo engine have threads.
  tests=(tests/cli -k 'test_run or gloo')
fi
/usr/bin/python3 -m pytest --numprocesses 3 "${tests[@]}" "${@:2}" || status=1
! grep -r -m 12 '' "$ALLCLEAR_BUILD/reports" || status=1
exit $status
