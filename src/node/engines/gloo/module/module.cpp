#include <gloo/context.h>
#include <gloo/transport/tcp/context.h>
#include <gloo/transport/tcp/device.h>

#include <map>
#include <string>

#include "node/engines/gloo/module/collectives.h"
#include "node/engines/gloo/module/reduce_scatter.h"

namespace {

namespace tcp = gloo::transport::tcp;

// Gloo binds all of a rank's pairs to one address. On a mesh, each peer is behind another port.
class PerPeerTransport final : public tcp::Context {
 public:
  PerPeerTransport(int own_rank, int ranks) : tcp::Context(nullptr, own_rank, ranks) {}
  // The pairs point to the devices.
  ~PerPeerTransport() override { pairs_.clear(); }

  std::vector<char> listen(int peer, const std::string& address) {
    auto& device = devices_[address];
    if (!device) {
      tcp::attr wanted;
      wanted.hostname = address;
      device = std::static_pointer_cast<tcp::Device>(tcp::CreateDevice(wanted));
    }
    device_ = device;
    return createPair(peer)->address().bytes();
  }

 private:
  std::map<std::string, std::shared_ptr<tcp::Device>> devices_;
};

class Group final : public gloo::Context {
 public:
  Group(int own_rank, int ranks, const std::shared_ptr<PerPeerTransport>& transport)
      : gloo::Context(own_rank, ranks) {
    transportContext_ = transport;
    setTimeout(transport->getTimeout());
  }
};

thread_local std::string last_error;

template <typename Work>
int guarded(Work work) {
  try {
    work();
    return 0;
  } catch (const std::exception& failure) {
    last_error = std::string("Gloo: ") + failure.what();
    return 1;
  }
}

}  // namespace

struct AllclearGlooGroup {
  std::shared_ptr<gloo::Context> context;
  std::map<int, std::vector<char>> addresses;
  allclear::ReduceScatter reduce_scatter;
};

int allclear_gloo_listen(int rank, int ranks, const char* const* addresses, double timeout_seconds,
                         AllclearGlooGroup** group) {
  return guarded([&] {
    const auto transport = std::make_shared<PerPeerTransport>(rank, ranks);
    transport->setTimeout(std::chrono::milliseconds(static_cast<int64_t>(timeout_seconds * 1000)));
    auto made = std::make_unique<AllclearGlooGroup>();
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer != rank) made->addresses[peer] = transport->listen(peer, addresses[peer]);
    }
    made->context = std::make_shared<Group>(rank, ranks, transport);
    *group = made.release();
  });
}

int allclear_gloo_address(AllclearGlooGroup* group, int peer, const char** bytes, size_t* length) {
  return guarded([&] {
    *bytes = group->addresses.at(peer).data();
    *length = group->addresses.at(peer).size();
  });
}

int allclear_gloo_connect(AllclearGlooGroup* group, int peer, const char* bytes, size_t length) {
  return guarded([&] { group->context->getPair(peer)->connect(std::vector<char>(bytes, bytes + length)); });
}

int allclear_gloo_run(AllclearGlooGroup* group, const AllclearGlooOperation* operation) {
  return guarded([&] {
    if (operation->collective == allclear::Collective::reduce_scatter)
      return group->reduce_scatter.run(group->context, *operation);
    allclear::run_on(group->context, *operation);
  });
}

const char* allclear_gloo_error() { return last_error.c_str(); }
