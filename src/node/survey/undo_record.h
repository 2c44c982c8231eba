#pragma once

#include "model/administration.h"

// Reading what `fix` has done to this node. The keeper writes it.
namespace allclear {

// Named for the machine, because nodes may share their files.
std::string undo_record_path();
// An empty one if there is none. Steps that a reboot has undone are left out.
Result<UndoRecord> load_undo_record(const std::string& path);

}  // namespace allclear
