#include "node/survey/verbs.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/lists.h"
#include "base/units.h"

namespace allclear {
namespace {

// Without GPUDirect, NCCL pins some MiB for each of its many connections.
constexpr rlim_t kAmpleLimit = 256 * kMiB;

Status pin(const VerbsLibrary& verbs, ibv_pd* domain, size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return Done{};
  const auto region = verbs.make(kIbvRegMr, domain, memory, bytes, IBV_ACCESS_LOCAL_WRITE);
  if (region) (void)verbs.call(kIbvDeregMr, *region);
  munmap(memory, bytes);
  return region ? Status(Done{}) : region.error();
}

// CAP_IPC_LOCK lifts the limit whatever ulimit says, so only a registration tells.
void try_the_limit(const VerbsLibrary& verbs, ibv_context* device, Verbs& result) {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= kAmpleLimit) return;
  const auto domain = verbs.make(kIbvAllocPd, device);
  const auto page = static_cast<size_t>(getpagesize());
  if (!domain || (limit.rlim_cur >= page && !pin(verbs, *domain, page))) return;
  const size_t too_much = limit.rlim_cur + page;
  const Status pinned = pin(verbs, *domain, too_much);
  if (pinned) return;
  result.pinning_error =
      pinned.error().within("registering " + format_bytes(static_cast<int64_t>(too_much))).message;
  limit.rlim_cur = limit.rlim_max;
  result.pins_at_hard_limit = limit.rlim_max >= kAmpleLimit && setrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                              pin(verbs, *domain, too_much);
}

}  // namespace

Result<VerbsLibrary> VerbsLibrary::open() {
  const auto library = SharedLibrary::open("libibverbs.so.1", SharedLibrary::Symbols::global);
  if (!library) return library.error();
  int count = 0;
  const auto list = VerbsLibrary(*library, {}).make(kIbvGetDeviceList, &count);
  if (!list) return list.error();
  return VerbsLibrary(*library, {*list, *list + count});
}

Strings VerbsLibrary::device_names() const {
  return mapped(devices_, [](const ibv_device* device) { return std::string(device->name); });
}

Result<ibv_context*> VerbsLibrary::open_device(const std::string& name) const {
  ibv_device* const* found = first(devices_, [&](const ibv_device* device) { return device->name == name; });
  if (found == nullptr) return Error{"libibverbs doesn't list " + name};
  return make(kIbvOpenDevice, *found);
}

Verbs survey_verbs() {
  const auto verbs = VerbsLibrary::open();
  if (!verbs) return {.error = verbs.error().message};
  Verbs result;
  for (const std::string& name : verbs->device_names()) {
    const auto device = verbs->open_device(name);
    if (!device) {
      result.failures.push_back(device.error().within(name).message);
      continue;
    }
    if (result.opened.empty()) try_the_limit(*verbs, *device, result);
    result.opened.push_back(name);
  }
  return result;
}

}  // namespace allclear
