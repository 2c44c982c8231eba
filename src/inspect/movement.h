#pragma once

#include "inspect/jobs.h"

// Whether a job gets on, and what shows that it doesn't.
namespace allclear::inspect {

// Whether ranks passed a collective, or data between them, during the look.
bool has_moved(const Job& job);

// Whether we would have seen it if they had. Ranks that talk over NVLink, or that we may not read, show
// nothing.
bool would_show_movement(const Job& job);

// For a job that hasn't moved: since when, at least.
double seconds_at_a_standstill(const Job& job, double look_seconds);

// Whether this job has paused as long as that several times before, and gone on.
bool is_usual_pause(const Job& job, double seconds);

// What the rank and its children read and wrote.
int64_t file_bytes_of(const Rank& rank);
// Whether its thread, or a child, had or wanted a CPU for much of the look.
bool is_busy(const Rank& rank);

}  // namespace allclear::inspect
