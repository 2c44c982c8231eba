#pragma once

#include "base/text.h"

namespace allclear {

// The first errors that CANN has logged for this process. It writes them to files, and not to the terminal.
Strings first_plog_errors();

}  // namespace allclear
