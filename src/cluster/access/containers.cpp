#include "cluster/access/containers.h"

#include "cluster/access/access.h"

namespace allclear {
namespace {

// The engines' own complaints go to stderr, and become evidence.
constexpr std::string_view kRunningContainer = R"sh(
for engine in docker podman; do
  command -v $engine >/dev/null 2>&1 || continue
  asked=1
  [ "$($engine container inspect --format '{{.State.Running}}' "$name" </dev/null)" = true ] || continue
  say enter
  exec $engine exec --interactive --env SSH_CONNECTION "$name" /bin/sh
done
[ "$asked" ] && say failed "no container $name is running" || say failed "it has neither docker nor podman"
exit 1
)sh";

// An image can be tens of gigabytes, so it is never pulled. The container goes when its stdin closes.
constexpr std::string_view kNewContainer = R"sh(
for engine in docker podman; do
  command -v $engine >/dev/null 2>&1 || continue
  asked=1
  $engine image inspect "$name" </dev/null >/dev/null || continue
  set -- --network host --ipc host --cap-add SYS_NICE
  case $engine:$(id -u) in
    docker:* | podman:0) set -- "$@" --ulimit memlock=-1 --ulimit stack=67108864 ;;
    *) set -- "$@" --ulimit host ;;
  esac
  if [ ! -e /dev/nvidiactl ] && [ ! -e /etc/nv_tegra_release ]; then :
  elif [ $engine = podman ]; then set -- "$@" --device nvidia.com/gpu=all
  elif [ -e /etc/nv_tegra_release ]; then set -- "$@" --runtime nvidia
  else set -- "$@" --gpus all
  fi
  for each in /dev/infiniband /dev/davinci[0-9]* /dev/davinci_manager /dev/devmm_svm /dev/hisi_hdc; do
    [ ! -e "$each" ] || set -- "$@" --device "$each"
  done
  for each in /usr/local/Ascend/driver /usr/local/dcmi /usr/local/bin/npu-smi /etc/ascend_install.info /etc/hccn.conf; do
    [ ! -e "$each" ] || set -- "$@" --volume "$each:$each:ro"
  done
  say enter
  exec $engine run --rm --interactive --env SSH_CONNECTION "$@" --entrypoint /bin/sh "$name"
done
[ "$asked" ] && say failed "it has no image $name" || say failed "it has neither docker nor podman"
exit 1
)sh";

}  // namespace

std::string entry_script(const Host& host) {
  const Access& access = host.access;
  if (!access.has_second_step()) return "";
  if (access.container.empty() && access.image.empty())
    return "say enter\nexec /bin/sh -c " + shell_quote(exec_line(host)) + "\n";
  return "asked= name=" + shell_quote(with_host(access.container + access.image, host)) +
         std::string(access.image.empty() ? kRunningContainer : kNewContainer);
}

View parse_view(std::string_view text) {
  Strings parts = words(text);
  parts.resize(7, "-");
  const auto number = [&](size_t place) {
    const auto value = parse_integer(parts[place]);
    return value >= 0 && value < 1 << 30 ? static_cast<int>(*value) : 0;
  };
  const int64_t shm_bytes = int64_t{number(5)} * number(6);
  return {.network_namespace = parts[4].substr(1),
          .gpus = number(0),
          .rdma_devices = number(1),
          .npus = number(2),
          .shm_bytes = shm_bytes > 0 ? std::optional(shm_bytes) : std::nullopt,
          .jetson = number(3) > 0};
}

}  // namespace allclear
