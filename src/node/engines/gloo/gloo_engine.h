#pragma once

#include "node/engines/communicator.h"

namespace allclear {

Result<std::unique_ptr<Communicator>> make_gloo_engine(SharedLibrary library);

}  // namespace allclear
