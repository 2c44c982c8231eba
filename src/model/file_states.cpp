#include "model/file_states.h"

#include "base/lists.h"
#include "model/codec_impl.h"

namespace allclear {

bool is_system_path(std::string_view path) {
  const Strings parts = split(path, "/");
  if (!path.starts_with('/') || parts.empty()) return false;
  return has(std::array{"bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys", "usr"}, parts[0]);
}

ALLCLEAR_CODEC(FileQuery);
ALLCLEAR_CODEC(FileFingerprints);
ALLCLEAR_CODEC(FileDelivery);

}  // namespace allclear
