#include "base/fingerprint.h"

#define XXH_INLINE_ALL
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/descriptor.h"
#include "base/files.h"

namespace allclear {
namespace {

constexpr int64_t kQuickBytes = int64_t{16} << 20;
constexpr int64_t kBytesPerRead = int64_t{256} << 10;

std::string hash_start(const std::string& path, const struct stat& status, int64_t bytes) {
  if (!S_ISREG(status.st_mode)) return "";
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return "";
  XXH64_state_t state{};
  XXH64_reset(&state, 0);
  for (int64_t left = bytes; left > 0;) {
    std::string piece;
    if (read_some(file.get(), piece, static_cast<size_t>(std::min(left, kBytesPerRead))) ==
        ReadOutcome::closed)
      return "";
    XXH64_update(&state, piece.data(), piece.size());
    left -= static_cast<int64_t>(piece.size());
  }
  return fmt::format("{}-{:016x}", status.st_size, XXH64_digest(&state));
}

}  // namespace

std::string quick_fingerprint(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "";
  return hash_start(path, status, std::min<int64_t>(status.st_size, kQuickBytes));
}

std::string full_fingerprint(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return "";
  if (S_ISLNK(status.st_mode)) return "link to " + link_target(path);
  const std::string hash = hash_start(path, status, status.st_size);
  return !hash.empty() && (status.st_mode & S_IXUSR) != 0 ? hash + "-x" : hash;
}

}  // namespace allclear
