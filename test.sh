#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them all. Arguments go to pytest, such as: -k crossed
# With --quick, it runs only the unit tests and a few in the lab.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$(readlink -f "$0")")/scripts/common.sh"
# shellcheck source=scripts/test_software.sh
source "$root/scripts/test_software.sh"

install_packages "${build_packages[@]}" "${test_packages[@]}"
find_conda_software
unpack_services

build all -DALLCLEAR_TESTS=ON
cd "$root"
if [[ ${1:-} == --quick ]]; then
  shift
  set -- tests/cli/test_check_cabling.py tests/cli/test_manual.py "$@"
fi
build/unit_tests --gtest_brief=1
# Most tests wait for a lab more than they compute.
/usr/bin/python3 -m pytest --numprocesses 3 "$@"
