#pragma once

#include <memory>

// Debian's package omits this header, although gloo/transport/tcp/context.h includes it. That file only names
// the type, in a container that our code never touches. This directory is searched last.
namespace gloo {

template <typename T>
class WeakNonOwningPtr {
  std::weak_ptr<T> pointer_;
};

}  // namespace gloo
