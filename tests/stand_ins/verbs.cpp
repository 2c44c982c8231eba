// libibverbs.so.1, after verbs.h, for the cards in sysfs. The processes of all nodes share the directory that
// the setting `shared` names. A file there stands for each queue pair, and for each buffer that may be
// written.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <deque>
#include <fstream>
#include <random>

#include "clock.h"
#include "setting.h"

#undef ibv_reg_mr
#undef ibv_query_port

namespace {

constexpr double kShareOfLineRate = 0.9;

// A process has one queue pair.
std::string card;
int partition_index = 0;
uint32_t peer = 0;
uint32_t longest_write = 0;
std::deque<ibv_wc_status> completions;

uint32_t new_number() { return std::random_device()() & 0xFFFFFF; }
std::string shared_file(const char* kind, uint32_t number) {
  return text_setting("shared") + "/" + kind + std::to_string(number);
}

int gigabits() {
  return setting_of(card, "real_gbps",
                    std::stoi(read_line("/sys/class/infiniband/" + card + "/ports/1/rate")));
}

// The slower card's speed in Gb/s, or 0 if no fabric joins the two.
int speed_to_peer() {
  const std::vector<std::string> theirs = split(read_line(shared_file("pair", peer)), ' ');
  const std::string wire = text_setting_of(card, "wire");
  if (wire != theirs.at(0) || wire == "none" || partition_index != setting("partition_index")) return 0;
  return std::min(gigabits(), std::stoi(theirs.at(1)));
}

int post_send(ibv_qp* /*pair*/, ibv_send_wr* work, ibv_send_wr** /*refused*/) {
  static const int speed = speed_to_peer();
  completions.push_back(speed > 0 ? IBV_WC_SUCCESS : IBV_WC_RETRY_EXC_ERR);
  if (speed == 0) return 0;
  const ibv_sge& piece = *work->sg_list;
  elapse(piece.length * 8 / kShareOfLineRate / speed / 1e9);
  // Later writes carry the same bytes.
  if (piece.length <= longest_write) return 0;
  longest_write = piece.length;
  std::fstream target(shared_file("buffer", work->wr.rdma.rkey));
  target.write(reinterpret_cast<const char*>(piece.addr), piece.length);  // NOLINT(performance-no-int-to-ptr)
  return 0;
}

int poll_completions(ibv_cq* /*queue*/, int /*most*/, ibv_wc* completion) {
  if (completions.empty()) return 0;
  completion->status = completions.front();
  completions.pop_front();
  return 1;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): ours are spelt out.
extern "C" {

ibv_device** ibv_get_device_list(int* count) {
  static std::vector<ibv_device*> devices;
  for (const std::string& name : names_in("/sys/class/infiniband")) {
    if (setting_of(name, "closed") == 1) continue;
    devices.push_back(new ibv_device{});
    give_text(devices.back()->name, sizeof devices.back()->name, name);
  }
  *count = static_cast<int>(devices.size());
  devices.push_back(nullptr);
  return devices.data();
}

ibv_context* ibv_open_device(ibv_device* device) {
  card = device->name;
  auto* context = new ibv_context{.device = device};
  context->ops.post_send = post_send;
  context->ops.poll_cq = poll_completions;
  return context;
}

int ibv_query_port(ibv_context* /*context*/, uint8_t /*port*/, _compat_ibv_port_attr* attributes) {
  return give(&reinterpret_cast<ibv_port_attr*>(attributes)->active_mtu, IBV_MTU_4096);
}

int ibv_query_gid(ibv_context* /*context*/, uint8_t /*port*/, int /*index*/, ibv_gid* /*gid*/) { return 0; }
ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{.context = context}; }
int ibv_dereg_mr(ibv_mr* /*region*/) { return 0; }
const char* ibv_wc_status_str(ibv_wc_status /*status*/) { return "transport retry counter exceeded"; }

ibv_mr* ibv_reg_mr(ibv_pd* /*domain*/, void* memory, size_t bytes, int access) {
  auto* region = new ibv_mr{.rkey = new_number()};
  if ((access & IBV_ACCESS_REMOTE_WRITE) == 0) return region;
  const int file = open(shared_file("buffer", region->rkey).c_str(), O_RDWR | O_CREAT, 0600);
  const bool is_mapped =
      ftruncate(file, static_cast<off_t>(bytes)) == 0 &&
      mmap(memory, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  return is_mapped ? region : nullptr;
}

ibv_cq* ibv_create_cq(ibv_context* context, int /*size*/, void* /*own*/, ibv_comp_channel* /*channel*/,
                      int /*vector*/) {
  return new ibv_cq{.context = context};
}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* shape) {
  auto* pair = new ibv_qp{.context = domain->context, .send_cq = shape->send_cq, .qp_num = new_number()};
  std::ofstream(shared_file("pair", pair->qp_num))
      << text_setting_of(card, "wire") << " " << gigabits() << "\n";
  return pair;
}

int ibv_modify_qp(ibv_qp* /*pair*/, ibv_qp_attr* attributes, int mask) {
  if ((mask & IBV_QP_PKEY_INDEX) != 0) partition_index = attributes->pkey_index;
  if ((mask & IBV_QP_DEST_QPN) != 0) peer = attributes->dest_qp_num;
  const bool lacks_header = (mask & IBV_QP_AV) != 0 && attributes->ah_attr.is_global == 0;
  return lacks_header && read_line("/sys/class/infiniband/" + card + "/ports/1/link_layer") == "Ethernet"
             ? EINVAL
             : 0;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
