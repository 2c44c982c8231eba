#pragma once

#include "inspect/jobs.h"

// The words that findings and reports share.
namespace allclear::inspect {

// "40 ms", "12 s", "11 min", "3 h".
std::string duration_text(double seconds);
// For the start of a sentence.
std::string capitalised(std::string_view text);
// "rank 2", "ranks 0-3, 7"; a long list is cut short.
std::string numbers_text(const std::vector<int>& numbers);
std::string ranks_text(const Ranks& ranks);
// "Rank 2 on node3 (pid 4711)", "Ranks 2, 5 on node3 and node6".
std::string subject_text(const Ranks& ranks);
// The first for one rank, and the second for several.
const char* verb_for(const Ranks& ranks, const char* singular, const char* plural);

// With its file's path from the rank's working directory, if it lies below that.
CodeFrame shortened(CodeFrame frame, const Rank& rank);
// "data.py:18 in __getitem__". Without debug information, the function and its library.
std::string frame_text(const CodeFrame& frame, const Rank& rank);
// " at data.py:18 in __getitem__", or "" if there is no frame.
std::string at_text(const CodeFrame* frame, const Rank& rank);

// "all_reduce", from the recorder's "nccl:all_reduce".
std::string operation_of(const RecordedCall& call);
// What a waiting rank waits in: "all_reduce 48", "MPI_Recv".
std::string wait_text(const Rank& rank);
// What a rank that doesn't wait does, as it follows "is": "asleep in its data loader".
std::string doing_text(const Rank& rank);
// How the ranks that wait do so: "3 ranks wait in all_reduce 48 at train.py:21 in main."
std::string waiters_text(const Ranks& waiters);

}  // namespace allclear::inspect
