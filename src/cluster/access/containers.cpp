#include "cluster/access/containers.h"

#include "base/lists.h"
#include "cluster/access/access.h"

namespace allclear {
namespace {

// The engines' own complaints go to stderr, and become evidence.
constexpr std::string_view kRunningContainer = R"sh(
for engine in docker podman; do
  command -v $engine >/dev/null 2>&1 || continue
  asked=${asked:-$engine}
  [ "$($sudo $engine container inspect --format '{{.State.Running}}' "$name" </dev/null)" = true ] || continue
  say enter $engine
  exec $sudo $engine exec --interactive --env "SSH_CONNECTION=$SSH_CONNECTION" "$name" /bin/sh
done
[ "$asked" ] && say failed "$asked has no running container $name" || say failed "it has neither docker nor podman"
exit 1
)sh";

// An image can be tens of gigabytes, so it is never pulled. The container goes when its stdin closes.
// An engine that may not raise the limits refuses to start at all, so an empty container tries them first.
// The user's own options are the positional parameters, and go last, where they win.
constexpr std::string_view kNewContainer = R"sh(
for engine in docker podman; do
  command -v $engine >/dev/null 2>&1 || continue
  asked=${asked:-$engine}
  $sudo $engine image inspect "$name" </dev/null >/dev/null || continue
  [ ! -d "$directory" ] || set -- --volume "$directory:$directory" "$@"
  for each in /usr/local/Ascend/driver /usr/local/dcmi /usr/local/bin/npu-smi /etc/ascend_install.info /etc/hccn.conf; do
    [ ! -e "$each" ] || set -- --volume "$each:$each:ro" "$@"
  done
  for each in /dev/infiniband /dev/kfd /dev/dri /dev/davinci[0-9]* /dev/davinci_manager /dev/devmm_svm /dev/hisi_hdc; do
    [ $each != /dev/dri ] || [ -e /dev/kfd ] || continue
    [ ! -e "$each" ] || set -- --device "$each" "$@"
  done
  if [ ! -e /dev/nvidiactl ] && [ ! -e /etc/nv_tegra_release ]; then gpus=
  elif [ $engine = podman ]; then gpus='--device nvidia.com/gpu=all'
  elif [ -e /etc/nv_tegra_release ]; then gpus='--runtime nvidia'
  else gpus='--gpus all'
  fi
  limits='--ulimit memlock=-1 --ulimit stack=67108864'
  if [ $engine = podman ] && [ ! "$sudo" ] && [ "$(id -u)" != 0 ]; then limits='--ulimit host'
  elif ! $sudo $engine run --rm --network host $limits --entrypoint /bin/sh "$name" </dev/null >/dev/null 2>&1; then limits=
  fi
  say enter $engine
  exec $sudo $engine run --rm --interactive --env "SSH_CONNECTION=$SSH_CONNECTION" --network host --ipc host \
    --cap-add SYS_NICE $limits $gpus "$@" --entrypoint /bin/sh "$name"
done
[ "$asked" ] && say failed "$asked has no image $name" || say failed "it has neither docker nor podman"
exit 1
)sh";

// Docker would make a source that is missing, empty and owned by root.
std::string image_options_script(const Access& access) {
  std::string script;
  Strings options;
  for (const std::string& mount : access.mounts) {
    const std::string source = shell_quote(mount.substr(0, mount.find(':')));
    script +=
        fmt::format("[ -e {0} ] || {{ say failed 'there is nothing to mount at' {0}; exit 1; }}\n", source);
    append(options, {"--volume", mount});
  }
  append(options, access.container_options);
  return script + fmt::format("directory={}\nset -- {}", shell_quote(access.working_directory),
                              join(mapped(options, shell_quote), " "));
}

}  // namespace

std::string entry_script(const Host& host) {
  const Access& access = host.access;
  if (!access.has_second_step()) return "";
  if (access.container.empty() && access.image.empty())
    return "say enter\nexec /bin/sh -c " + shell_quote(exec_line(host)) + "\n";
  const std::string start = fmt::format("asked= sudo='{}' name={}\n", access.sudo ? "sudo -n" : "",
                                        shell_quote(with_host(access.container + access.image, host)));
  if (access.image.empty()) return start + std::string(kRunningContainer);
  return start + image_options_script(access) + std::string(kNewContainer);
}

std::string image_start_up_script(const Access& access) {
  if (!access.kubectl && access.container.empty() && access.image.empty()) return "";
  // The file is written for bash, and may print, read or exit. So only the variables that it leaves are
  // taken.
  return R"sh(if [ -r "${BASH_ENV:-$ENV}" ] && command -v bash >/dev/null 2>&1; then
  eval "$(BASH_ENV=${BASH_ENV:-$ENV} bash -c '/bin/sh -c "export -p" >&3' 3>&1 >/dev/null 2>&1 </dev/null)"
fi
)sh";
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
