#include "node/sampling/progress_signs.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/lists.h"
#include "node/processes/process_details.h"
#include "node/sampling/thread_files.h"

namespace allclear {
namespace {

// The kernel's count includes a loop's log lines and a library's heartbeats, so only much of it is progress.
constexpr int64_t kMinUnattributedBytes = int64_t{128} << 10;
constexpr std::array kNoDataFiles = {"/dev/", "/proc/", "/sys/", "/memfd:"};
constexpr size_t kMaxHashedBytes = size_t{8} << 20;
constexpr size_t kMaxPagesOfRegion = 16384;
constexpr uint64_t kPagePresent = uint64_t{1} << 63;  // In an entry of pagemap.

bool is_data_file(const std::string& path) {
  const bool is_special = any(kNoDataFiles, [&](const char* prefix) { return path.starts_with(prefix); });
  return path.starts_with('/') && (!is_special || path.starts_with("/dev/shm/")) &&
         !contains(base_name(path), ".log");
}

int64_t number_after(const std::string& text, std::string_view key) {
  return parse_integer(status_field("\n" + text, key)).value_or(0);
}

// Reading a device's registers can have effects, so only plain shared memory counts.
bool is_message_memory(const Region& region) {
  const bool is_device = region.path.starts_with("/dev/") && !region.path.starts_with("/dev/shm/");
  return region.shared && region.writable && region.path.starts_with('/') && !is_device &&
         !region.path.starts_with("/sys/");
}

}  // namespace

FileProgress::FileProgress(pid_t pid) {
  const std::string directory = fmt::format("/proc/{}/", pid);
  transferred_ = read_io_bytes(directory).value_or(0);
  const Strings outputs = {link_target(directory + "fd/1"), link_target(directory + "fd/2")};
  for (const std::string& fd : list_directory(directory + "fd")) {
    const std::string path = link_target(fmt::format("{}fd/{}", directory, fd));
    if (!is_data_file(path) || has(outputs, path)) continue;
    positions_[path] = number_after(read_file(fmt::format("{}fdinfo/{}", directory, fd)).value_or(""), "pos");
  }
}

int64_t FileProgress::bytes_since(const FileProgress& earlier) const {
  int64_t bytes = 0;
  for (const auto& [path, position] : positions_) {
    const auto known = earlier.positions_.find(path);
    if (known != earlier.positions_.end()) bytes += std::max<int64_t>(position - known->second, 0);
  }
  const int64_t transferred = transferred_ - earlier.transferred_;
  // Going back and forth in a file moves nothing.
  return transferred >= kMinUnattributedBytes ? transferred : std::clamp<int64_t>(transferred, 0, bytes);
}

std::optional<uint64_t> hash_shared_memory(pid_t pid, const AddressSpace& space,
                                           const ProcessMemory& memory) {
  const Descriptor page_map(open(fmt::format("/proc/{}/pagemap", pid).c_str(), O_RDONLY | O_CLOEXEC));
  const auto page_bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  std::string content;
  for (const Region& region : filtered(space.regions(), is_message_memory)) {
    std::vector<uint64_t> pages(std::min((region.end - region.start) / page_bytes, kMaxPagesOfRegion));
    const auto offset = static_cast<off_t>(region.start / page_bytes * sizeof pages[0]);
    if (pread(page_map.get(), pages.data(), pages.size() * sizeof pages[0], offset) <= 0) continue;
    for (size_t page = 0; page < pages.size() && content.size() < kMaxHashedBytes; ++page) {
      // Reading a page that the job has never touched would allocate it.
      const bool is_present = (pages[page] & kPagePresent) != 0;
      if (is_present) content += memory.bytes(region.start + page * page_bytes, page_bytes);
    }
  }
  if (content.empty()) return std::nullopt;
  return std::hash<std::string>()(content);
}

}  // namespace allclear
