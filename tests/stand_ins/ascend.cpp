// libacl_rt.so and libhccl.so, after acl_rt.h and hccl.h. The ranks meet at rank 0 over the host's network,
// as HCCL's do, and here the data goes that way too. It reduces only by summing floats.
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "device_memory.h"
#include "setting.h"
#include "star.h"

namespace {

constexpr int kBadArgument = 1;
constexpr int kUnavailable = 7;
constexpr int kTimeout = 9;
constexpr int kFloat = 4;
constexpr int kSum = 0;
constexpr size_t kRootInfoBytes = 4108;

Star star;
size_t own_rank = 0;
size_t rank_count = 1;
const char* recent_error = nullptr;
std::map<size_t, std::string> arrived;  // By sender.

int own(const char* name, int usual) {
  return setting_of("npu" + std::to_string(current_device()), name, usual);
}

std::string floats_at(const void* buffer, size_t count) {
  std::string bytes(count * sizeof(float), '\0');
  read_from_device(bytes.data(), buffer, bytes.size());
  return bytes;
}

int store(void* buffer, const std::string& bytes) {
  write_to_device(buffer, bytes, bytes.size());
  return 0;
}

// Links between NPUs are made only at the first collective. Within a super pod they need no ports.
bool can_connect() {
  const bool port_works = own("link", 1) == 1 && own("ping", 1) == 1;
  if (own("tls", 0) == 0 && (port_works || setting("super_pod") == 1)) return true;
  recent_error = "EI0006: Getting socket times out.";
  const std::string directory = variable("HOME") + "/ascend/log/debug/plog";
  std::filesystem::create_directories(directory);
  std::ofstream(directory + "/plog-" + std::to_string(getpid()) + "_20260101000000000.log")
      << "[WARNING] HCCL(1,allclear): a remark\n[ERROR] HCCL(1,allclear): get socket timeout, local device "
      << current_device() << "\n";
  return false;
}

// Each rank's send or receive is one round, in which all hear what is sent.
bool take_round(const std::string& message) {
  const std::vector<std::string> all = star.gather(message);
  for (size_t sender = 0; sender < all.size(); ++sender) {
    if (!all[sender].empty() && static_cast<size_t>(all[sender][0]) == own_rank)
      arrived[sender] = all[sender].substr(1);
  }
  return !all.empty();
}

}  // namespace

extern "C" {

int aclInit(const char* /*configuration*/) { return 0; }
int aclrtCreateStream(void** /*stream*/) { return 0; }
int aclrtSynchronizeStream(void* /*stream*/) { return 0; }
const char* aclGetRecentErrMsg() { return recent_error; }
int aclrtGetDeviceCount(uint32_t* count) { return give(count, setting("npus", 2)); }
int aclrtMalloc(void** pointer, size_t bytes, int /*policy*/) {
  return give(pointer, allocate_on_device(bytes));
}

int aclrtSetDevice(int32_t device) {
  take_device(device);
  return device < setting("npus", 2) ? 0 : 107001;
}

int aclrtMemcpy(void* to, size_t room, const char* from, size_t bytes, int kind) {
  if (room < bytes || kind < 1 || kind > 3) return 100000;
  if (kind == 1) write_to_device(to, {from, bytes}, bytes);
  if (kind == 2) read_from_device(to, from, bytes);
  if (kind == 3) copy_on_device(to, from, bytes);
  return 0;
}

int HcclGetRootInfo(char* root) {
  sockaddr_in address{};
  const std::string list = variable("HCCL_SOCKET_IFNAME");
  if (!star.listen_on(list.empty() ? "=lo" : list, 60000, address)) return kUnavailable;
  std::memcpy(root + kRootInfoBytes - sizeof address, &address, sizeof address);
  return 0;
}

int HcclCommInitRootInfo(uint32_t ranks, const char* root, uint32_t rank, void** /*communicator*/) {
  sockaddr_in address{};
  std::memcpy(&address, root + kRootInfoBytes - sizeof address, sizeof address);
  own_rank = rank;
  rank_count = ranks;
  return star.join(ranks, rank, address) ? 0 : kTimeout;
}

int HcclCommDestroy(void* /*communicator*/) { return 0; }

int HcclAllReduce(const void* input, void* output, uint64_t count, int type, int operation,
                  void* /*communicator*/, void* /*stream*/) {
  if (type != kFloat || operation != kSum) return kBadArgument;
  std::string sums = period_at(input, count * sizeof(float));
  if (!can_connect() || !star.sum(sums)) return kTimeout;
  write_to_device(output, sums, count * sizeof(float));
  return 0;
}

int HcclReduce(const void* input, void* output, uint64_t count, int type, int operation, uint32_t root,
               void* /*communicator*/, void* /*stream*/) {
  if (type != kFloat || operation != kSum) return kBadArgument;
  std::string sums = floats_at(input, count);
  if (!star.sum(sums)) return kTimeout;
  return root == own_rank ? store(output, sums) : 0;
}

int HcclReduceScatter(const void* input, void* output, uint64_t output_count, int type, int operation,
                      void* /*communicator*/, void* /*stream*/) {
  if (type != kFloat || operation != kSum) return kBadArgument;
  std::string sums = floats_at(input, output_count * rank_count);
  if (!star.sum(sums)) return kTimeout;
  const size_t bytes = output_count * sizeof(float);
  return store(output, sums.substr(own_rank * bytes, bytes));
}

int HcclAllGather(const void* input, void* output, uint64_t input_count, int type, void* /*communicator*/,
                  void* /*stream*/) {
  if (type != kFloat) return kBadArgument;
  std::string joined;
  for (const std::string& part : star.gather(floats_at(input, input_count))) joined += part;
  return store(output, joined);
}

int HcclBroadcast(void* buffer, uint64_t count, int type, uint32_t root, void* /*communicator*/,
                  void* /*stream*/) {
  if (type != kFloat) return kBadArgument;
  const std::vector<std::string> all = star.gather(floats_at(buffer, count));
  return all.empty() ? kTimeout : store(buffer, all.at(root));
}

// Both counts are for one peer.
int HcclAlltoAll(const void* input, uint64_t input_count, int input_type, void* output, uint64_t output_count,
                 int output_type, void* /*communicator*/, void* /*stream*/) {
  if (input_type != kFloat || output_type != kFloat || input_count != output_count) return kBadArgument;
  const size_t bytes = input_count * sizeof(float);
  std::string joined;
  for (const std::string& part : star.gather(floats_at(input, input_count * rank_count)))
    joined += part.substr(own_rank * bytes, bytes);
  return store(output, joined);
}

int HcclSend(const void* input, uint64_t count, int type, uint32_t peer, void* /*communicator*/,
             void* /*stream*/) {
  if (type != kFloat) return kBadArgument;
  return take_round(static_cast<char>(peer) + floats_at(input, count)) ? 0 : kTimeout;
}

int HcclRecv(void* output, uint64_t count, int type, uint32_t peer, void* /*communicator*/,
             void* /*stream*/) {
  if (type != kFloat) return kBadArgument;
  if (!take_round("") || arrived[peer].size() != count * sizeof(float)) return kTimeout;
  return store(output, arrived[peer]);
}
}
