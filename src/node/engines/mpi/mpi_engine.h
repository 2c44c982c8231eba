#pragma once

#include "node/engines/communicator.h"

namespace allclear {

Result<std::unique_ptr<Communicator>> make_mpi_engine(SharedLibrary library, bool device_buffers);

}  // namespace allclear
