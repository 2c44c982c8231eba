#include "cli/output_files.h"

#include "base/files.h"
#include "base/lists.h"

namespace allclear {

Status check_outputs(const std::vector<NamedFile>& outputs, std::vector<NamedFile> inputs) {
  for (const NamedFile& output : outputs) {
    if (!output.path) continue;
    const Status writable = check_writable(*output.path);
    if (!writable) return writable.error().within(output.option);
    const NamedFile* other = first(
        inputs, [&](const NamedFile& each) { return each.path && is_same_file(*each.path, *output.path); });
    if (other != nullptr)
      return Error{fmt::format("{} {} would overwrite the file of {}; name another", output.option,
                               *output.path, other->option)};
    inputs.push_back(output);
  }
  return Done{};
}

Status write_output(const char* option, const std::optional<std::string>& path,
                    const std::function<std::string()>& text) {
  const Status stored = path ? replace_file(*path, text()) : Done{};
  return stored ? stored : stored.error().within(option);
}

}  // namespace allclear
