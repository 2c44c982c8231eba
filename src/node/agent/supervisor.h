#pragma once

namespace allclear {

// Serves a controller on stdin and stdout, as two nested subreapers. Whichever of them dies, however, the
// other inherits all that was started, and ends it.
int run_supervised_agent();

}  // namespace allclear
