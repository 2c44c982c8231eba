#include "cluster/payload.h"

#define XXH_INLINE_ALL
#include <sys/utsname.h>
#include <xxhash.h>

#include "base/files.h"
#include "base/process.h"

namespace allclear {
namespace {

constexpr size_t kMaxFileBytes = size_t{1024} << 20;

// The cache is private to the user, so the hash only has to tell builds apart.
Result<Payload> load(const std::string& kind, const std::string& directory, const Strings& names) {
  Payload payload{.directory = directory};
  uint64_t hash = 0;
  for (const std::string& name : names) {
    auto content = read_file(directory + "/" + name, kMaxFileBytes);
    if (!content) return content.error();
    hash = XXH64(content->data(), content->size(), hash);
    payload.files.push_back({name, std::move(*content)});
  }
  payload.cache_name = fmt::format("{}-{:016x}", kind, hash);
  return payload;
}

std::string own_machine() {
  utsname system{};
  uname(&system);
  return system.machine;
}

// In a build tree or an installation. "" if there is none.
std::string find_directory(const std::string& path, const char* file) {
  const std::string beside = directory_of(link_target(kThisProgram));
  for (const std::string& home : {beside, directory_of(beside) + "/lib/allclear"}) {
    if (exists(fmt::format("{}/{}/{}", home, path, file))) return fmt::format("{}/{}", home, path);
  }
  return "";
}

}  // namespace

Result<Agents> load_agents() {
  Agents agents;
  const std::string own = own_machine();
  for (const std::string& machine : Strings{own, "x86_64", "aarch64"}) {
    const std::string directory =
        machine == own ? directory_of(kThisProgram) : find_directory(machine, "allclear");
    if (directory.empty() || agents.contains(machine)) continue;
    auto agent = load("allclear", directory, {machine == own ? base_name(kThisProgram) : "allclear"});
    if (!agent) return agent.error();
    agents[machine] = std::move(*agent);
  }
  return agents;
}

Result<Payload> load_bundle(const Bundle& bundle, const std::string& machine) {
  const std::string path = machine == own_machine() ? bundle.directory : machine + "/" + bundle.directory;
  const std::string directory = find_directory(path, bundle.file);
  if (!directory.empty()) return load(bundle.directory, directory, list_directory(directory));
  return Error{fmt::format("{} isn't at {}/{}/{}", bundle.title, directory_of(link_target(kThisProgram)),
                           path, bundle.file)};
}

}  // namespace allclear
