#!/usr/bin/env bash
# Docker's and Podman's documented command line, as far as allclear uses it, with namespaces for the container.
# ~/containers/NAME holds the `run` options of a running one, and ~/images/NAME stands for an image.
# With ~/rootless, it may not raise limits.
set -euo pipefail
echo "$(basename "$0") $*" >>~/engine.log

inside() {
  local own_network=--net shm=64m hide=(/dev/infiniband /dev/nvidia0) memlock=64 variables=()
  while [[ $1 == --* ]]; do
    case "$1 $2" in
      '--network host') own_network= ;;
      '--ipc host') shm= ;;
      '--device /dev/infiniband') unset 'hide[0]' ;;
      '--gpus all' | '--device nvidia.com/gpu=all') unset 'hide[1]' ;;
      '--ulimit memlock=-1' | '--ulimit host')
        [[ ! -e ~/rootless ]] || { echo "error setting rlimit type 8: operation not permitted" >&2 && exit 125; }
        memlock=$(ulimit -l)
        ;;
      --env\ *=*) variables+=("$2") ;;
      --device\ * | --volume\ * | --ulimit\ stack=* | --cap-add\ * | --runtime\ *) ;;
      *) echo "unknown flag: $1" >&2 && exit 125 ;;
    esac
    shift 2
  done
  # shellcheck disable=SC2016,SC2086  # The inner shell expands them, and an empty option must vanish.
  exec env -i PATH=/usr/sbin:/usr/bin:/bin HOME=/tmp INSIDE=1 "${variables[@]}" unshare --mount --pid --fork --mount-proc $own_network \
    sh -ec 'mount -t tmpfs tmpfs /tmp; [ -z "$0" ] || mount -t tmpfs -o size=$0 tmpfs /dev/shm; ulimit -l $1
            mkdir /tmp/dev; mount --rbind /dev /tmp/dev; mount -t tmpfs tmpfs /dev
            for each in /tmp/dev/*; do case " $2 " in *" ${each#/tmp} "*) ;; *) ln -s $each /dev ;; esac; done
            [ -z "$3" ] || { ip link set lo up; ip link add eth0 type veth peer name bridge; ip link set bridge up
                             ip address add 172.17.0.2/16 dev eth0; ip link set eth0 up; }
            mount -t sysfs sysfs /sys 2>/dev/null || true; shift 3; exec "$@"' "$shm" "$memlock" "${hide[*]}" "$own_network" "$@"
}

absent() { echo "Error response from daemon: No such $1: $2" >&2 && exit 1; }

case "$1 $2" in
  'container inspect') [[ -e ~/containers/${*: -1} ]] || absent container "${*: -1}" && echo true ;;
  'image inspect') [[ -e ~/images/$3 ]] || absent image "$3" ;;
  'exec --interactive')
    read -ra options <~/containers/"$5"
    inside "${options[@]}" "$3" "$4" "${@:6}"
    ;;
  'run --rm')
    shift 2
    [[ $1 != --interactive ]] || shift
    [[ ${*: -3:1} == --entrypoint ]]
    inside "${@:1:$#-3}" "${*: -2:1}"
    ;;
  *) echo "unknown command: $1" >&2 && exit 125 ;;
esac
