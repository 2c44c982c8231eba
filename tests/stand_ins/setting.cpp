#include "setting.h"

#include <dirent.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

std::string text_setting(const std::string& name, const std::string& usual) {
  static const std::string text = " " + variable("STAND_IN") + " ";
  const size_t place = text.rfind(" " + name + "=");
  if (place == std::string::npos) return usual;
  const size_t start = place + name.size() + 2;
  std::string value = text.substr(start, text.find(' ', start) - start);
  std::replace(value.begin(), value.end(), '+', ' ');
  return value;
}

int setting(const std::string& name, int usual) {
  return std::stoi(text_setting(name, std::to_string(usual)));
}

std::string text_setting_of(const std::string& part, const std::string& name, const std::string& usual) {
  return text_setting(part + "_" + name, text_setting(name, usual));
}

int setting_of(const std::string& part, const std::string& name, int usual) {
  return setting(part + "_" + name, setting(name, usual));
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string read_line(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

std::vector<std::string> names_in(const std::string& directory) {
  std::vector<std::string> names;
  DIR* listing = opendir(directory.c_str());
  if (listing == nullptr) return names;
  while (const dirent* entry = readdir(listing)) {
    if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
  }
  closedir(listing);
  std::sort(names.begin(), names.end());
  return names;
}

void add_to_counter(const std::string& path, long long amount) {
  FILE* file = std::fopen(path.c_str(), "r+");
  if (file == nullptr) return;
  flock(fileno(file), LOCK_EX);
  std::fprintf(file, "%lld\n", std::stoll(read_line(path)) + amount);
  std::fclose(file);
}

int give_text(char* text, size_t size, const std::string& value) {
  std::snprintf(text, size, "%s", value.c_str());
  return 0;
}
