#include "model/settings.h"

#include <array>

#include "base/lists.h"
#include "model/secrets.h"

namespace allclear {
namespace {

constexpr std::array kPrefixes = {"NCCL_",     "TORCH_NCCL_", "RCCL_",  "UCX_",       "UCC_",
                                  "OMPI_MCA_", "PRTE_MCA_",   "GLOO_",  "MPIR_CVAR_", "MPICH_",
                                  "NVSHMEM_",  "HCCL_",       "I_MPI_", "MV2_",       "FI_",
                                  "PMIX_MCA_", "TP_SOCKET_",  "HYDRA_", "OFI_NCCL_",  "HSA_"};
constexpr std::array kNames = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",    "ASCEND_RT_VISIBLE_DEVICES",
                               "OPAL_PREFIX",          "RANK_TABLE_FILE",      "HPL_USE_NVSHMEM",
                               "HPL_FCT_COMM_POLICY",  "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                               "GPU_DEVICE_ORDINAL"};
constexpr std::array kSearchPaths = {"PATH",         "LD_LIBRARY_PATH",  "VIRTUAL_ENV",
                                     "CONDA_PREFIX", "ASCEND_HOME_PATH", "ROCM_PATH"};

// Of the user, the terminal and the session; then of a launcher or scheduler, which tell one process its
// place.
constexpr std::array kLoginNames = {"HOME",
                                    "USER",
                                    "LOGNAME",
                                    "SHELL",
                                    "PWD",
                                    "OLDPWD",
                                    "SHLVL",
                                    "_",
                                    "MAIL",
                                    "HOST",
                                    "HOSTNAME",
                                    "HOSTTYPE",
                                    "MACHTYPE",
                                    "OSTYPE",
                                    "DISPLAY",
                                    "XAUTHORITY",
                                    "WAYLAND_DISPLAY",
                                    "WINDOWID",
                                    "STY",
                                    "GPG_TTY",
                                    "KRB5CCNAME",
                                    "INVOCATION_ID",
                                    "JOURNAL_STREAM",
                                    "NOTIFY_SOCKET",
                                    "TMPDIR",
                                    "NCCL_HOSTID",
                                    "VLLM_HOST_IP",
                                    "SGLANG_HOST_IP",
                                    "RAY_NODE_IP_ADDRESS",
                                    "POD_IP",
                                    "POD_NAME",
                                    "NVIDIA_VISIBLE_DEVICES"};
constexpr std::array kLoginPrefixes = {"SSH_",         "SUDO_",         "TMUX",     "DBUS_",   "XDG_RUNTIME_",
                                       "XDG_SESSION_", "XDG_SEAT",      "XDG_VTNR", "VSCODE_", "SLURM_",
                                       "SLURMD_",      "PBS_",          "LSB_",     "PMI_",    "PMIX_",
                                       "OMPI_COMM_",   "TORCHELASTIC_", "ALLCLEAR_"};

}  // namespace

void apply_changes(const std::vector<Variable>& changes, Environment& environment) {
  for (const Variable& change : changes) {
    if (change.value) {
      environment[change.name] = *change.value;
    } else {
      environment.erase(change.name);
    }
  }
}

bool is_communication_variable(const std::string& name) {
  if (!has(kNames, name) && !any(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); })) {
    return false;
  }
  return !names_a_secret(name);
}

bool belongs_to_one_login(const std::string& name) {
  if (name.starts_with("PMIX_MCA_")) return false;
  return has(kLoginNames, name) ||
         any(kLoginPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

bool is_variable_name(std::string_view name) {
  const auto fits = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  return !name.empty() && all(name, fits);
}

bool is_search_path(const std::string& name) { return has(kSearchPaths, name); }

}  // namespace allclear
