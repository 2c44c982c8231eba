#include "node/sampling/rank_marks.h"

#include "base/files.h"
#include "base/lists.h"

namespace allclear {
namespace {

struct Convention {
  const char* launcher;
  const char* rank;
  const char* size;
  const char* local_size;
  std::array<const char*, 2> job;
};

constexpr std::array kConventions = {
    Convention{"", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", {"MASTER_ADDR", "MASTER_PORT"}},
    Convention{"mpirun",
               "OMPI_COMM_WORLD_RANK",
               "OMPI_COMM_WORLD_SIZE",
               "OMPI_COMM_WORLD_LOCAL_SIZE",
               {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    // Hydra's variables name no job. Its proxy's arguments do.
    Convention{"mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", {"PMI_JOBID", "SLURM_STEP_ID"}},
    Convention{"mpiexec", "PALS_RANKID", "", "PALS_LOCAL_SIZE", {"PALS_APID", ""}},
    Convention{"flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "", {"FLUX_JOB_ID", ""}},
    Convention{"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    Convention{"mpirun", "PMIX_RANK", "", "", {"PMIX_NAMESPACE", ""}}};

constexpr std::array kLaunchers = {"torchrun",
                                   "torch.distributed.run",
                                   "torch.distributed.launch",
                                   "deepspeed",
                                   "deepspeed.launcher.launch",
                                   "accelerate",
                                   "mpirun",
                                   "mpiexec",
                                   "mpiexec.hydra",
                                   "mpirun.openmpi",
                                   "mpirun.mpich",
                                   "orterun",
                                   "prterun",
                                   "orted",
                                   "prted",
                                   "hydra_pmi_proxy",
                                   "srun"};
// From here up, Slurm numbers the batch script, an interactive shell and the like.
constexpr int64_t kFirstSpecialStep = 0xFFFFFFF0;

std::optional<int> parse_rank_number(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > kMaxJobRanks) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<int> number_in(const Environment& environment, const char* name) {
  return parse_rank_number(value_in(environment, name));
}

bool applies(const Convention& convention, const Environment& environment) {
  if (!number_in(environment, convention.rank)) return false;
  const std::string_view rank = convention.rank;
  if (rank == "RANK") return number_in(environment, convention.size).has_value();
  if (rank != "SLURM_PROCID") return true;
  const int64_t step = parse_integer(value_in(environment, "SLURM_STEP_ID")).value_or(kFirstSpecialStep);
  return step < kFirstSpecialStep && !environment.contains("SLURM_PTY_PORT");
}

std::string launcher_of(const Convention& convention, const Environment& environment) {
  if (environment.contains("TORCHELASTIC_RUN_ID")) return "torchrun";
  if (environment.contains("RAY_JOB_ID") || environment.contains("RAY_RAYLET_PID")) return "Ray";
  if (environment.contains("OMPI_COMM_WORLD_RANK") || environment.contains("MPI_LOCALNRANKS"))
    return "mpirun";
  if (environment.contains("SLURM_STEP_ID") && environment.contains("SLURM_PROCID")) return "srun";
  return convention.launcher;
}

}  // namespace

RankIdentity identity_from_variables(const Environment& environment, const std::string& place) {
  const Convention* convention =
      first(kConventions, [&](const Convention& each) { return applies(each, environment); });
  RankIdentity identity{
      .launcher = launcher_of(convention != nullptr ? *convention : kConventions[0], environment),
      .store_port = number_in(environment, "MASTER_PORT").value_or(0)};
  if (convention == nullptr) return identity;
  identity.rank = number_in(environment, convention->rank);
  identity.size = number_in(environment, convention->size);
  identity.local_size = number_in(environment, convention->local_size);
  const std::string name = value_in(environment, convention->job[0]);
  if (name.empty()) return identity;
  identity.job = name + " " + value_in(environment, convention->job[1]);
  if (name == "localhost" || name.starts_with("127.") || name == "::1") identity.job += " " + place;
  return identity;
}

bool is_worker_title(std::string_view title) {
  return title.starts_with("VLLM::Worker") || title.starts_with("sglang::scheduler");
}

std::optional<int> rank_in_title(std::string_view title) {
  constexpr size_t kLettersOfKind = 2;  // As in TP3.
  const Strings parts = split(title, "_ ");
  if (!is_worker_title(title) || parts.size() != 2 || parts[1].size() <= kLettersOfKind) return std::nullopt;
  return parse_rank_number(parts[1].substr(kLettersOfKind));
}

std::string program_named_by(const Strings& arguments) {
  if (arguments.empty()) return "";
  const Strings title = words(arguments[0]);
  std::string program = title.empty() ? "" : base_name(title[0]);
  if (!program.starts_with("python")) return program;
  for (size_t i = 1; i < arguments.size() && arguments[i] != "-c"; ++i) {
    const bool is_value = arguments[i - 1] == "-W" || arguments[i - 1] == "-X";
    if (!arguments[i].starts_with('-') && !is_value && arguments[i] != "mpi4py")
      return base_name(arguments[i]);
  }
  return program;
}

std::string launcher_named_by(const Strings& arguments) {
  const std::string program = program_named_by(arguments);
  if (!has(kLaunchers, program)) return "";
  return program.starts_with("torch.") ? "torchrun" : program;
}

}  // namespace allclear
