#pragma once

#include "model/facts.h"
#include "model/host.h"

namespace allclear {

// Makes the node's shell say "enter" and become one inside the container. "" if the host has none.
std::string entry_script(const Host& host);

// For a shell inside a container or a pod: loads the file that the image names in BASH_ENV or ENV. NVIDIA's
// images switch CUDA's forward compatibility on there, and a plain /bin/sh wouldn't read it.
std::string image_start_up_script(const Access& access);

// Says "view", and then what parse_view reads.
inline constexpr std::string_view kViewScript = R"sh(
count() { n=0; for each do [ ! -e "$each" ] || n=$((n + 1)); done; echo $n; }
say view "$(count /dev/nvidia[0-9]*) $(count /dev/infiniband/uverbs*) $(count /dev/davinci[0-9]*)" \
  "$(count /etc/nv_tegra_release) -$(readlink /proc/self/ns/net)" "$(stat -fc '%b %S' /dev/shm 2>/dev/null)"
)sh";
View parse_view(std::string_view text);

}  // namespace allclear
