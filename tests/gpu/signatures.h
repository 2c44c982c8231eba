#pragma once

#include <string_view>

#include "base/shared_library.h"

namespace allclear {

template <typename Type>
constexpr size_t size_of() {
  if constexpr (std::is_pointer_v<Type>) {
    return sizeof(void*);
  } else {
    return sizeof(Type);
  }
}

// Numbers, enums and pointers all travel in integer registers, and structs don't.
template <typename Ours, typename Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (!std::is_void_v<OurTarget>) return size_of<OurTarget>() == size_of<TheirTarget>();
  }
  return size_of<Ours>() == size_of<Theirs>() && std::is_class_v<Ours> == std::is_class_v<Theirs>;
}

template <typename OurResult, typename... Ours, typename TheirResult, typename... Theirs>
constexpr bool matches(Symbol<OurResult(Ours...)> ours, std::string_view name,
                       TheirResult (* /*theirs*/)(Theirs...)) {
  return ours.name == name && passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);
}

#define EXPECT_SIGNATURE(ours, theirs) static_assert(matches(ours, #theirs, theirs))

}  // namespace allclear
