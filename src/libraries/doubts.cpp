#include "libraries/doubts.h"

#include "base/lists.h"
#include "libraries/engines.h"

namespace allclear {
namespace {

std::optional<Engine> engine_reading(Reader reader, const Snapshot& snapshot, const Fabric& fabric) {
  const Engine engine = reader == Reader::nccl ? Engine::nccl : Engine::mpi;
  if (reader == Reader::gloo || fabric.layout == Layout::single) return std::nullopt;
  if (!network_for(snapshot, fabric, engine)) return std::nullopt;
  if (reader == Reader::nccl) return engine;
  const Mpi& mpi = *snapshot.facts(fabric.nodes[0]).mpi;
  const bool reads =
      reader == Reader::open_mpi ? mpi.flavour == MpiFlavour::open_mpi : mpi.device == "ch4:ucx";
  // MPI isn't tried on a network that the job's data should keep off.
  const bool tried = keeps_to_the_best_network(snapshot, fabric, engine);
  return reads && tried ? std::optional(engine) : std::nullopt;
}

// A port of the fabric that doesn't work has a cause of its own, and no setting is to blame for that.
bool is_out_of_reach(const Fabric& fabric, const Port& port, bool named) {
  const Segment* wire = fabric.cabling.segment_of(port);
  const Rail* whole =
      first(fabric.rails, [&](const Rail& rail) { return fabric.spans(rail) && rail.has_port(port); });
  if (whole != nullptr) {
    const auto is_kept_from_it = [&](const LinkTrial* link) {
      if (link->passed()) return false;
      const bool by_the_sender =
          link->failed_connect && (link->failed_connect->held_back || link->failed_connect->request_arrived);
      return (by_the_sender ? link->from : link->to).port == port;
    };
    return whole->network != Network::fabric && any(whole->streams, is_kept_from_it);
  }
  const Rail* part = first(fabric.rails, [&](const Rail& rail) { return rail.has_port(port); });
  if (part != nullptr && !part->absent.empty()) return false;
  if (wire == nullptr || (named && fabric.layout == Layout::mesh)) return true;
  // A sound cable between some of the nodes, beside a rail that joins them all.
  return fabric.layout == Layout::shared && part != nullptr && part->state == RailState::working &&
         part->members.size() == wire->nodes.size();
}

// Open MPI pairs ports by their subnets. With a routed one among several, each end pairs them its own way.
const Interface* routed_among_several(const Fabric& fabric, NodeId node, const Selection& selection) {
  if (selection.interfaces.size() < 2) return nullptr;
  const auto* found = first(selection.interfaces, [&](const Interface* port) {
    return any(fabric.rails, [&](const Rail& rail) {
      return rail.routed && rail.state != RailState::failing && rail.has_port({node, port->name});
    });
  });
  return found != nullptr ? *found : nullptr;
}

// `subject` has the library, the node and the setting. The result is that with a kind and an interface.
std::optional<Doubt> doubt_on_node(const Snapshot& snapshot, const Fabric& fabric, const Doubt& subject) {
  const NodeId node = subject.port.node;
  const Reader reader = subject.library.reader;
  const bool named = subject.setting != nullptr;
  const bool rdma = fabric.uses_rdma();
  Selection selection = select_interfaces(reader, named ? subject.setting->value : "", snapshot.facts(node));
  const auto doubt_of = [&](Doubt::Kind kind, const std::string& interface) {
    Doubt doubt = subject;
    doubt.kind = kind;
    doubt.port.interface = interface;
    return doubt;
  };
  if (!selection.fatal_names.empty()) {
    // One that exists says more than a misspelling beside it.
    const std::string* existing = first(selection.fatal_names, [&](const std::string& name) {
      return snapshot.facts(node).interface(name) != nullptr;
    });
    return doubt_of(Doubt::Kind::unknown, existing != nullptr ? *existing : selection.fatal_names[0]);
  }
  if (fabric.layout == Layout::single || selection.interfaces.empty()) return std::nullopt;

  const bool only_starts_up = reader == Reader::nccl && rdma;
  if (only_starts_up) selection.interfaces.resize(1);
  for (const Interface* port : selection.interfaces) {
    const bool dead = named && (!port->live() || port->job_addresses().empty());
    if (dead && fabric.cabling.segment_of({node, port->name}) == nullptr)
      return doubt_of(Doubt::Kind::unknown, port->name);
    // A cable that is out is a cause of its own. An idle bridge has no carrier either.
    if (!port->live() && port->kind != "bridge") continue;
    if (is_out_of_reach(fabric, {node, port->name}, named))
      return doubt_of(Doubt::Kind::unreachable, port->name);
  }
  if (reader == Reader::open_mpi && !named) {
    if (const Interface* port = routed_among_several(fabric, node, selection))
      return doubt_of(Doubt::Kind::unpaired, port->name);
  }
  // Gloo on the management network is how most GPU jobs run their control traffic.
  const bool carries_data =
      named && !only_starts_up && reader != Reader::gloo && !(reader == Reader::open_mpi && rdma);
  const bool on_management = all(selection.interfaces, [&](const Interface* port) {
    return fabric.cabling.role_of({node, port->name}) == Network::management;
  });
  if (carries_data && on_management && fabric.serves_all_libraries())
    return doubt_of(Doubt::Kind::slow, selection.interfaces[0]->name);
  return std::nullopt;
}

}  // namespace

std::vector<Doubt> find_doubts(const Snapshot& snapshot, const Fabric& fabric) {
  std::vector<Doubt> doubts;
  for (const ReaderInfo& library : kReaders) {
    const auto engine = engine_reading(library.reader, snapshot, fabric);
    for (const NodeId node : fabric.nodes) {
      const Setting* setting = snapshot.facts(node).setting(library.variable);
      if (setting != nullptr && setting->value.empty()) setting = nullptr;
      // A default is judged only for a library that is there to be tried.
      if (setting == nullptr && !engine) continue;
      const Doubt subject{.library = library, .port = {node, ""}, .setting = setting, .engine = engine};
      if (const auto doubt = doubt_on_node(snapshot, fabric, subject)) doubts.push_back(*doubt);
    }
  }
  return doubts;
}

std::optional<LinkTrial> link_trial_for(const Fabric& fabric, const Doubt& doubt) {
  if (doubt.kind != Doubt::Kind::unknown || Cidr::parse(doubt.port.interface)) return std::nullopt;
  const Rail* rail =
      first(fabric.chosen, [&](const Rail& each) { return each.on(doubt.port.node) != nullptr; });
  if (rail == nullptr) return std::nullopt;
  const auto place = static_cast<size_t>(rail->on(doubt.port.node) - rail->members.data());
  return LinkTrial{.from = {doubt.port, IpAddress::any(rail->is_v6())},
                   .to = rail->members[(place + 1) % rail->members.size()],
                   .pinned = true};
}

}  // namespace allclear
