#pragma once

#include "model/control.h"

namespace allclear {

// See model/file_states.h. A file is replaced at once or not at all, and nothing is deleted.
Status run_files_task(Control& control);

}  // namespace allclear
