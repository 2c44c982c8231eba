#!/usr/bin/env bash
# npu-smi and hccn_tool, by the name that it is called by.
# shellcheck disable=SC2034  # Some are read by their names.
npus=2 chips=1 model=910B3 health=OK holder=0 link=1 tls=0 ping=1 host=${HOSTNAME: -1} driver=3
# shellcheck disable=SC2086  # It is a list of assignments.
[[ -z ${STAND_IN:-} ]] || declare $STAND_IN

# of NPU NAME: that NPU's own setting, or else the one of all.
of() {
  local own=npu$1_$2
  value=${!own:-${!2}}
}

if [[ ${0##*/} == npu-smi ]]; then
  echo "| npu-smi 24.1.rc$driver                 Version: 24.1.rc$driver                          |"
  echo "| NPU   Name                | Health        | Power(W)    Temp(C)   Hugepages-Usage(page)|"
  echo "| Chip                      | Bus-Id        | AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)|"
  for ((n = 0; n < npus; n++)); do
    of $n health
    # Where a card has two chips, the second row adds the physical id.
    ((chips == 1)) && chip=0 || chip="$((n % chips))     $n"
    echo "| $((n / chips))     $model               | $value            | 97.4        44                0    / 0 |"
    printf '| %s                         | 0000:C%X:00.0  | 0           0    / 0      3618 / 65536 |\n' "$chip" $n
  done
  echo "| NPU     Chip              | Process id    | Process name     | Process memory(MB)      |"
  ((holder == 0)) || echo "| 1       0                 | $holder        | python3          | 54596                   |"
  exit
fi
case $3 in
  -link) of "$2" link && ((value)) && echo "link status: UP" || echo "link status: DOWN" ;;
  -tls) of "$2" tls && echo "dev_id:$2, tls switch[$value](0:disable, 1:enable), tls alarm time threshold[60]days" ;;
  -ip) printf 'ipaddr:192.168.%d.2%d\nnetmask:255.255.255.0\n' $((200 + $2)) "$host" ;;
  -ping) of "$2" ping && echo "3 packets transmitted, $((value * 3)) received, $((100 - value * 100)).00% packet loss" ;;
esac
