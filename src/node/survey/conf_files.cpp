#include "node/survey/conf_files.h"

#include "base/files.h"
#include "base/lists.h"
#include "libraries/interface_lists.h"

namespace allclear {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 20;

// As NCCL reads it, with no tidying: quotes and blanks stay in the value, and that is what breaks the job. So
// does a CR, up to NCCL 2.30.2.
std::vector<Setting> read_nccl_conf(const std::string& path) {
  std::vector<Setting> settings;
  for (const std::string& line : split(read_file(path, kMaxBytes).value_or(""), "\n")) {
    if (!contains(line, "=")) continue;
    settings.push_back({line.substr(0, line.find('=')), std::string(after(line, "=")), path});
  }
  return settings;
}

// `name = value`, where the last of a name wins.
std::vector<Setting> read_mca_params(const std::string& path) {
  std::vector<Setting> settings;
  for (const std::string& line : lines(read_file(path, kMaxBytes).value_or(""))) {
    if (!contains(line, "=") || trim(line).starts_with('#')) continue;
    const std::string name(trim(line.substr(0, line.find('='))));
    const std::string value = join(split(trim(after(line, "=")), "\""), "");
    settings.insert(settings.begin(), {"OMPI_MCA_" + name, value, path});
  }
  return settings;
}

}  // namespace

std::vector<Setting> read_conf_files(const std::string& root, const Environment& environment,
                                     const std::string& mpirun, const Library* nccl) {
  const std::string home = value_in(environment, "HOME");
  const std::string chosen = value_in(environment, "NCCL_CONF_FILE");
  const std::string file = nccl != nullptr && nccl->name == "rccl" ? "rccl.conf" : "nccl.conf";
  std::vector<Setting> found = read_nccl_conf(chosen.empty() ? home + "/." + file : chosen);
  append(found, read_nccl_conf(root + "/etc/" + file));
  const bool drops_cr = nccl != nullptr && compare_versions(nccl->version, "2.30.3") >= 0;
  for (Setting& setting : found) {
    if (drops_cr && setting.value.ends_with('\r')) setting.value.pop_back();
  }
  if (!mpirun.empty()) {
    const std::string prefix = directory_of(directory_of(mpirun));
    append(found, read_mca_params(home + "/.openmpi/mca-params.conf"));
    append(found, read_mca_params((prefix == "/usr" ? root + "/etc/openmpi" : prefix + "/etc") +
                                  "/openmpi-mca-params.conf"));
  }
  std::vector<Setting> in_force;
  for (const Setting& setting : found) {
    const bool overridden = environment.contains(setting.name) || any(in_force, [&](const Setting& earlier) {
                              return earlier.name == setting.name;
                            });
    if (!overridden && is_communication_variable(setting.name)) in_force.push_back(setting);
  }
  return in_force;
}

}  // namespace allclear
