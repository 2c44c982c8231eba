#include "base/shared_library.h"

#include <dlfcn.h>
#include <link.h>

namespace allclear {

Result<SharedLibrary> SharedLibrary::open(const std::string& name, Symbols symbols) {
  const int scope = symbols == Symbols::global ? RTLD_GLOBAL : RTLD_LOCAL;
  if (void* handle = dlopen(name.c_str(), RTLD_NOW | scope)) return SharedLibrary(handle);
  return Error{dlerror()};
}

bool SharedLibrary::is_absent(const std::string& name, const Error& failure) {
  return failure.message.starts_with(name + ": cannot open");
}

std::string SharedLibrary::path() const {
  const link_map* map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace allclear
