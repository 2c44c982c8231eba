#include "node/survey/survey.h"

#include <netdb.h>

#include "base/files.h"
#include "base/isolated.h"
#include "base/lists.h"
#include "base/socket_address.h"
#include "model/tasks.h"
#include "node/processes/processes.h"
#include "node/survey/administration.h"
#include "node/survey/conf_files.h"
#include "node/survey/gpu_host.h"
#include "node/survey/gpus.h"
#include "node/survey/libraries.h"
#include "node/survey/mpi.h"
#include "node/survey/nics.h"
#include "node/survey/npus.h"
#include "node/survey/ports.h"
#include "node/survey/program.h"
#include "node/survey/rdma.h"
#include "node/survey/routes.h"
#include "node/survey/system.h"
#include "node/survey/verbs.h"

namespace allclear {
namespace {

// Without persistence mode, the driver of an eight-GPU node needs many seconds to wake.
constexpr double kGpuSeconds = 45;
constexpr double kLibrarySeconds = 20;
constexpr double kNameSeconds = 2;

Result<std::string> resolve(const std::string& name) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int code = getaddrinfo(name.c_str(), nullptr, &hints, &found);
  if (code == EAI_NONAME || code == EAI_NODATA) return std::string();
  if (code != 0) return Error{gai_strerror(code)};
  Strings addresses;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    if (const auto address = SocketAddress::from(entry->ai_addr)) add_once(addresses, address->ip().text());
  }
  freeaddrinfo(found);
  return join(addresses, " ");
}

NameLookup finish_lookup(const std::string& name, Isolated& lookup) {
  const auto answer = lookup.finish();
  NameLookup result{.name = name, .error = answer ? "" : answer.error().message};
  for (const std::string& word : words(answer.value_or(""))) {
    if (const auto address = IpAddress::parse(word)) result.addresses.push_back(*address);
  }
  return result;
}

// `work` gives an optional, and so does finish_optional.
template <typename Work>
Isolated start_optional(Work work, double seconds) {
  return Isolated(
      [&]() -> Result<std::string> {
        const auto found = work();
        return found ? encode(*found) : "";
      },
      seconds);
}

template <typename T>
Result<std::optional<T>> finish_optional(Isolated& child) {
  const auto answer = child.finish();
  if (!answer) return answer.error();
  return decode<T>(*answer).optional();
}

void add_library(Library candidate, Isolated& child, std::vector<Library>& libraries) {
  auto library = finish_optional<Library>(child);
  if (!library) candidate.error = library.error().message;
  const std::optional<Library> found = library.value_or(candidate);
  const auto same_file = [&](const Library& known) {
    return real_path(known.path) == real_path(found->path);
  };
  if (found && (!found->error.empty() || !any(libraries, same_file))) libraries.push_back(*found);
}

Status read_network(Facts& facts) {
  auto interfaces = list_interfaces();
  if (!interfaces) return interfaces.error();
  facts.interfaces = std::move(*interfaces);
  for (Interface& interface : facts.interfaces) {
    read_nic_hardware("", interface);
    read_nic_routing("", interface);
  }
  facts.rdma = read_rdma_ports("");
  auto routes = list_routes();
  if (!routes) return routes.error();
  facts.routes = std::move(*routes);
  read_policy_routing(facts);
  return Done{};
}

// Each subject that can crash or hang is looked at in a process of its own, and all of them at once.
class Survey {
 public:
  explicit Survey(const SurveyRequest& request) : request_(request) {
    if (request.gpus)
      gpus_.emplace(
          start_optional([&] { return std::optional(survey_gpus("", environment_)); }, kGpuSeconds));
    if (request.gpus) npus_.emplace(start_optional([&] { return survey_npus(environment_); }, kGpuSeconds));
    const bool has_rdma = !list_directory("/sys/class/infiniband").empty();
    if (has_rdma && !request.passive)
      verbs_.emplace(start_optional([] { return std::optional(survey_verbs()); }, kLibrarySeconds));
    if (!request.program.empty()) facts_.program = examine_program(request, environment_);
    // Every plan needs the names, and on RoCE the version of NCCL.
    if (request.libraries || has_rdma) start_libraries();
    if (!request.passive) start_lookups();
    const std::string linked = facts_.program ? facts_.program->mpi_library : "";
    if (request.mpi) {
      mpi_.emplace(
          start_optional([&] { return survey_mpi(request.mpirun, environment_, linked); }, kLibrarySeconds));
    }
  }

  Facts finish() {
    facts_.system = read_system("");
    facts_.gpu_places = read_gpu_places("");
    if (const Status network = read_network(facts_); !network) {
      facts_.not_checked.push_back({"network", network.error().message});
    }
    if (request_.processes) {
      facts_.processes = survey_processes(
          {.ports = mapped(request_.ports, [](const TakenPort& each) { return each.port; })});
      facts_.administration = survey_administration(environment_);
    }
    facts_.taken_ports = find_taken_ports(request_.ports);
    if (verbs_) {
      const auto found = finish_optional<Verbs>(*verbs_);
      facts_.verbs = found.value_or(Verbs{.error = found.error().message});
    }
    if (npus_) {
      const auto found = finish_optional<NpuSurvey>(*npus_);
      facts_.npus = found.value_or(NpuSurvey{.error = found.error().message});
    }
    for (size_t i = 0; i < names_.size(); ++i) facts_.names.push_back(finish_lookup(names_[i], lookups_[i]));
    for (size_t i = 0; i < candidates_.size(); ++i)
      add_library(candidates_[i], libraries_[i], facts_.libraries);
    if (mpi_) {
      const auto found = finish_optional<Mpi>(*mpi_);
      facts_.mpi = found.value_or(Mpi{.error = found.error().message});
    }
    if (gpus_) {
      const auto found = finish_optional<GpuSurvey>(*gpus_);
      const GpuSurvey failed{.driver_installed = true,
                             .error = "asking the driver: " + found.error().message};
      facts_.gpus = found.value_or(failed).value_or(failed);
      read_gpu_host("", facts_.gpus);
    }
    const std::string launcher =
        facts_.mpi ? facts_.mpi->launcher : find_launcher(request_.mpirun, environment_);
    facts_.settings = read_conf_files("", environment_, launcher, facts_.nccl());
    return facts_;
  }

 private:
  void start_libraries() {
    candidates_ = find_library_candidates(environment_, facts_.program.value_or(Program{}));
    if (!request_.libraries)
      std::erase_if(candidates_,
                    [](const Library& each) { return each.name != "nccl" && each.name != "rccl"; });
    libraries_ = mapped(candidates_, [](const Library& candidate) {
      return start_optional([&] { return inspect_library(candidate); }, kLibrarySeconds);
    });
  }

  void start_lookups() {
    names_ = request_.names;
    add_once(names_, host_name());
    lookups_ = mapped(names_, [](const std::string& name) {
      return Isolated([&] { return resolve(name); }, kNameSeconds);
    });
  }

  const SurveyRequest& request_;
  Environment environment_ = current_environment();
  Facts facts_;
  std::optional<Isolated> gpus_;
  std::optional<Isolated> npus_;
  std::optional<Isolated> verbs_;
  std::optional<Isolated> mpi_;
  std::vector<Library> candidates_;
  std::vector<Isolated> libraries_;
  Strings names_;
  std::vector<Isolated> lookups_;
};

}  // namespace

Status run_survey_task(Control& control) {
  const auto request = control.receive<SurveyRequest>();
  if (!request) return request.error();
  return control.send(Survey(*request).finish());
}

}  // namespace allclear
