# shellcheck shell=bash
eval "$(allclear completion bash)"
