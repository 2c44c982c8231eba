#pragma once

#include <string>
#include <vector>

// A stand-in is told what hardware to be by STAND_IN="name=value name=value". The last of a name wins, and a
// + in a value is a space.
std::string text_setting(const std::string& name, const std::string& usual = "");
int setting(const std::string& name, int usual = 0);

// Of one part, such as gpu3 or mlx5_0: PART_name, or else the plain name.
std::string text_setting_of(const std::string& part, const std::string& name, const std::string& usual = "");
int setting_of(const std::string& part, const std::string& name, int usual = 0);

inline std::string gpu(int index) { return "gpu" + std::to_string(index); }

// "" if it isn't set.
std::string variable(const char* name);
std::vector<std::string> split(const std::string& text, char separator);

// The first line of a file of sysfs, and the names in a directory of it.
std::string read_line(const std::string& path);
std::vector<std::string> names_in(const std::string& directory);
// Does nothing if there is no such file.
void add_to_counter(const std::string& path, long long amount);

// For a call's results.
template <typename T, typename Value>
int give(T* place, Value value) {
  *place = static_cast<T>(value);
  return 0;
}
int give_text(char* text, size_t size, const std::string& value);
