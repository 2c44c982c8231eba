#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "base/result.h"

namespace allclear {

// A C function's name and type. Calls go through it, so the compiler checks and converts their arguments.
template <typename Signature>
struct Symbol {
  const char* name;
};

// A library loaded at run time. It is never unloaded: vendor libraries leave threads and exit handlers
// behind.
class SharedLibrary {
 public:
  enum class Symbols { local, global };
  static Result<SharedLibrary> open(const std::string& name, Symbols symbols = Symbols::local);

  // Whether open(name) failed because there is no such file, and not because of what the file holds or needs.
  static bool is_absent(const std::string& name, const Error& failure);

  // Where the loader found it.
  [[nodiscard]] std::string path() const;
  // Null if the library doesn't export it.
  [[nodiscard]] void* address_of(const char* symbol) const;

  // Calls a function that returns a status, 0 for success. A function that is absent gives kNoSuchFunction.
  static constexpr int kNoSuchFunction = -1000;
  template <typename... Parameters>
  [[nodiscard]] int call(Symbol<int(Parameters...)> symbol,
                         std::type_identity_t<Parameters>... arguments) const {
    auto* function = find(symbol);
    return function != nullptr ? function(arguments...) : kNoSuchFunction;
  }

  // Null if the library doesn't export it.
  template <typename Signature>
  [[nodiscard]] Signature* find(Symbol<Signature> symbol) const {
    // A name is a literal, so its address is a key that costs less than dlsym, which would show in a timing.
    thread_local Lookup recent[kRemembered];
    Lookup& slot = recent[reinterpret_cast<uintptr_t>(symbol.name) / 8 % kRemembered];
    if (slot.symbol != symbol.name || slot.handle != handle_) {
      slot = {handle_, symbol.name, address_of(symbol.name)};
    }
    return reinterpret_cast<Signature*>(slot.address);
  }

 private:
  static constexpr size_t kRemembered = 8;
  struct Lookup {
    void* handle;
    const char* symbol;
    void* address;
  };

  explicit SharedLibrary(void* handle) : handle_(handle) {}
  void* handle_;
};

}  // namespace allclear
