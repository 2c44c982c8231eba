#pragma once

#include "model/control.h"

namespace allclear {

// The two ends of a timed TCP stream.
Status run_stream_receiver_task(Control& control);
Status run_stream_sender_task(Control& control);

}  // namespace allclear
