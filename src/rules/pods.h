#pragma once

#include "rules/situation.h"

namespace allclear {

// What a pod's specification lacks, even where no trial has failed for it.
void find_missing_pod_resources(const Situation& situation, Diagnosis& diagnosis);

// For findings about pods: says on which machine each runs, and gives the fix in Kubernetes' terms.
// A second call changes nothing.
void reword_for_pods(const Situation& situation, Diagnosis& diagnosis);

}  // namespace allclear
