#include "explain/knowledge.h"

#include "base/lists.h"

namespace allclear::explain {

Knowledge::Knowledge(const std::vector<Cause>& files) {
  for (const Cause& file : files) {
    Cause* known = first(files_, [&](const Cause& each) { return each.id == file.id; });
    if (known == nullptr) {
      files_.push_back(file);
      continue;
    }
    known->fixes.insert(known->fixes.begin(), file.fixes.begin(), file.fixes.end());
    append(known->signatures, file.signatures);
  }
  for (const Cause& file : files_) {
    for (const Signature& signature : file.signatures) {
      std::vector<Matcher>* list = &matchers_;
      if (signature.kind == SignKind::origin) list = &origins_;
      if (signature.kind == SignKind::exception) list = &exceptions_;
      list->push_back({&signature, required_literals(signature.pattern), Regex(signature.pattern),
                       Regex(signature.unless), Regex(signature.then)});
    }
  }
  for (const char* literal : kTracebackLiterals) search_.add(literal, kTraceback);
  for (size_t i = 0; i < matchers_.size(); ++i) {
    const Strings& literals = matchers_[i].literals;
    const auto too_short = [](const std::string& each) { return each.size() < LiteralSearch::kShortest; };
    if (literals.empty() || any(literals, too_short)) {
      unsearchable_.push_back(i);
    } else {
      for (const std::string& literal : literals) search_.add(literal, i);
    }
  }
}

const Cause* Knowledge::cause(std::string_view id) const {
  return first(files_, [&](const Cause& each) { return each.id == id && !each.meaning.empty(); });
}

std::vector<Cause> built_in_files() {
  std::vector<Cause> files = all_causes();
  append(files, all_signs());
  return files;
}

}  // namespace allclear::explain
