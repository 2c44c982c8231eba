#include "node/sampling/process_group.h"

#include "base/lists.h"
#include "node/sampling/flight_recorder.h"
#include "node/sampling/thread_files.h"

namespace allclear {
namespace {

struct Backend {
  const char* thread;  // That serves one group, and so has its address on its stack.
  const char* library;
  const char* virtual_table;
};
constexpr std::array kBackends = {
    Backend{"pt_gloo_runloop", "libtorch_cpu.so", "_ZTVN4c10d16ProcessGroupGlooE"},
    Backend{"pt_nccl_watchdg", "libtorch_cuda.so", "_ZTVN4c10d16ProcessGroupNCCLE"}};
constexpr size_t kSearchedStackBytes = size_t{8} << 10;
constexpr size_t kMaxSearchedThreads = 512;
constexpr size_t kTableHeaderBytes = 16;

// The start of c10d::Backend.
struct BackendObject {
  Address virtual_table;
  uint64_t references;
  GroupMembership membership;
};

std::optional<GroupMembership> group_on_stack(const ProcessMemory& memory, Address stack_pointer,
                                              Address table) {
  const std::string stack = memory.bytes(stack_pointer, kSearchedStackBytes);
  for (size_t at = 0; at < stack.size(); at += sizeof(Address)) {
    const auto object = memory.read<BackendObject>(field_at<Address>(stack, at));
    if (!object || object->virtual_table != table + kTableHeaderBytes) continue;
    const GroupMembership found = object->membership;
    if (found.rank >= 0 && found.rank < found.size && found.size <= kMaxJobRanks) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<GroupMembership> read_process_group(pid_t pid, const AddressSpace& space,
                                                  const ProcessMemory& memory) {
  if (!is_recorder_known(pytorch_version(space))) return std::nullopt;
  const std::string process_name = ThreadFiles(pid, pid).name();
  std::optional<GroupMembership> largest;
  for (const Backend& backend : kBackends) {
    const Module* library = space.module(backend.library);
    const Address table = library != nullptr ? space.exported(*library, backend.virtual_table) : 0;
    size_t searched = 0;
    for (const auto& ids : thread_ids(pid)) {
      const ThreadFiles thread(pid, ids.second);
      // In older versions, a thread has only its process's name.
      const bool may_serve =
          thread.name() == backend.thread || (thread.name() == process_name && thread.tid() != pid);
      if (table == 0 || !may_serve || ++searched > kMaxSearchedThreads) continue;
      const auto call = thread.system_call();
      const auto group = call ? group_on_stack(memory, call->stack_pointer, table) : std::nullopt;
      if (group && (!largest || group->size > largest->size)) largest = group;
    }
  }
  return largest;
}

}  // namespace allclear
