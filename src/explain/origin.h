#pragma once

#include "explain/knowledge.h"
#include "explain/sightings.h"

namespace allclear::explain {

// What the message itself names comes first, then its launcher's prefix, then its source.
Origin origin_of(std::string_view line, const Placeholders& values, const Source& source,
                 const Knowledge& knowledge);

// As launchers name their files: rank3.err, rank.03/stderr.
std::optional<int64_t> rank_in_path(std::string_view path);

// The line's timestamp in milliseconds, or 0. It ignores the year, which glog leaves out.
int64_t time_in(std::string_view line);

}  // namespace allclear::explain
