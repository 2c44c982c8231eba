#pragma once

#include "cli/outline.h"

// The scripts for the shells only pass the words on, so completion always fits the installed executable.
namespace allclear {

// For bash, zsh or fish.
int print_completion_script(const std::string& shell);

// `typed` are the words after "allclear", and the last is the one to complete. It prints a choice on each
// line, or exits with 1 where the shell should offer files.
int print_completions(const Outline& commands, Strings typed);

}  // namespace allclear
