#pragma once

#include "base/shared_library.h"
#include "node/engines/communicator.h"

namespace allclear {

Result<std::unique_ptr<Communicator>> make_nvshmem_engine(SharedLibrary library);

}  // namespace allclear
