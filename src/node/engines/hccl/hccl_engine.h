#pragma once

#include "base/shared_library.h"
#include "node/engines/communicator.h"

namespace allclear {

// `runtime` is the path of ACL's library.
Result<std::unique_ptr<Communicator>> make_hccl_engine(SharedLibrary library, const std::string& runtime);

}  // namespace allclear
