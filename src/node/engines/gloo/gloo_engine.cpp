#include "node/engines/gloo/gloo_engine.h"

#include <future>

#include "base/lists.h"
#include "node/engines/gloo/module_interface.h"

namespace allclear {
namespace {

constexpr Symbol<decltype(allclear_gloo_listen)> kGlooListen{"allclear_gloo_listen"};
constexpr Symbol<decltype(allclear_gloo_address)> kGlooAddress{"allclear_gloo_address"};
constexpr Symbol<decltype(allclear_gloo_connect)> kGlooConnect{"allclear_gloo_connect"};
constexpr Symbol<decltype(allclear_gloo_run)> kGlooRun{"allclear_gloo_run"};
constexpr Symbol<decltype(allclear_gloo_error)> kGlooError{"allclear_gloo_error"};

// Below this, a thread for each lane costs more than it gains.
constexpr size_t kMinBytesToSplit = 262144;

// One Gloo group on each lane, so that every rail carries a share.
class GlooEngine final : public Communicator {
 public:
  explicit GlooEngine(SharedLibrary module) : module_(module) {}

  Status join(const RankRequest& request, const Exchange& exchange) override {
    if (request.lanes.empty()) return Error{"Gloo was given no address"};
    for (const Lane& lane : request.lanes) {
      if (Status joined = join_lane(request, lane, exchange); !joined) return joined;
    }
    return Done{};
  }

  // An operation with chunks can't be cut into shares, and takes the first lane alone.
  Status start(const Operation& operation) override {
    const size_t width = width_of(operation.type);
    const bool divisible = !sends_chunks(operation.collective) && !receives_chunks(operation.collective);
    const size_t lanes = divisible && operation.count * width >= kMinBytesToSplit ? groups_.size() : 1;
    if (operation.count == 0) return Done{};
    const auto run_share = [&](size_t lane) {
      const size_t from = operation.count * lane / lanes * width;
      const AllclearGlooOperation share{operation.collective,
                                        operation.type,
                                        operation.reduction,
                                        operation.root,
                                        operation.count * (lane + 1) / lanes * width - from,
                                        operation.input + from,
                                        operation.output + from,
                                        operation.in_place};
      return call(kGlooRun, groups_[lane], &share);
    };
    std::vector<std::future<Status>> others;
    for (size_t lane = 1; lane < lanes; ++lane)
      others.push_back(std::async(std::launch::async, run_share, lane));
    Status status = run_share(0);
    for (auto& other : others) {
      if (Status share = other.get(); status) status = share;
    }
    return status;
  }

 private:
  template <typename... Parameters>
  Status call(Symbol<int(Parameters...)> function, std::type_identity_t<Parameters>... arguments) const {
    if (module_.call(function, arguments...) == 0) return Done{};
    auto* reason = module_.find(kGlooError);
    return Error{reason != nullptr ? reason() : "the Gloo module belongs to another version of allclear"};
  }

  Status join_lane(const RankRequest& request, const Lane& lane, const Exchange& exchange) {
    Strings addresses = mapped(lane.toward, [](const IpAddress& address) { return address.text(); });
    addresses.resize(static_cast<size_t>(request.ranks), std::string(addresses.at(0)));
    const auto pointers = mapped(addresses, [](const std::string& address) { return address.c_str(); });
    AllclearGlooGroup*& group = groups_.emplace_back();
    Status status =
        call(kGlooListen, request.rank, request.ranks, pointers.data(), request.limit_seconds, &group);

    std::vector<PeerMessage> messages;
    for (int peer = 0; status && peer < request.ranks; ++peer) {
      if (peer == request.rank) continue;
      const char* bytes = nullptr;
      size_t length = 0;
      status = call(kGlooAddress, group, peer, &bytes, &length);
      messages.push_back({peer, to_hex({bytes, length})});
    }
    if (!status) return status;

    const auto received = exchange(messages);
    if (!received) return received.error();
    for (const PeerMessage& message : *received) {
      const std::string bytes = from_hex(message.text).value_or("");
      if (status) status = call(kGlooConnect, group, message.peer, bytes.data(), bytes.size());
    }
    return status;
  }

  SharedLibrary module_;
  std::vector<AllclearGlooGroup*> groups_;
};

}  // namespace

Result<std::unique_ptr<Communicator>> make_gloo_engine(SharedLibrary library) {
  return {std::make_unique<GlooEngine>(library)};
}

}  // namespace allclear
