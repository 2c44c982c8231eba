#!/usr/bin/env bash
# All tests that need an NVIDIA GPU, in one go, on a machine that already has what ./test.sh would install.
# One GPU is enough: the lab's nodes share it. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."
nvidia-smi --list-gpus
# Such machines have cores to spare, so this build also shows that each file compiles alone.
cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=OFF
cmake --build build --target allclear -- --quiet -k 0
python3 -m pytest tests/gpu "$@"
