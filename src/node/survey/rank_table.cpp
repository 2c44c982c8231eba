#include "node/survey/rank_table.h"

#include <nlohmann/json.hpp>

#include "base/files.h"

namespace allclear {
namespace {

constexpr size_t kMaxTableBytes = size_t{16} << 20;

using Json = nlohmann::json;

// The numbers should be strings. A real one is shown in a way that no check takes for a number.
std::string text_in(const Json& object, const char* key) {
  if (!object.contains(key)) return "";
  const Json& value = object[key];
  if (value.is_string()) return value.get<std::string>();
  return value.is_number() ? value.dump() + " without quotes" : value.type_name();
}

const Json& list_in(const Json& object, const char* key) {
  static const Json none = Json::array();
  return object.contains(key) && object[key].is_array() ? object[key] : none;
}

}  // namespace

RankTable read_rank_table(const std::string& path) {
  const auto text = read_user_text(path, kMaxTableBytes);
  if (!text) return {.path = path, .error = text.error().message};
  try {
    const Json json = Json::parse(*text);
    RankTable table{
        .path = path, .status = text_in(json, "status"), .server_count = text_in(json, "server_count")};
    table.has_super_pods = !list_in(json, "super_pod_list").empty();
    for (const Json& server : list_in(json, "server_list")) {
      table.servers.push_back(text_in(server, "server_id"));
      for (const Json& device : list_in(server, "device")) {
        table.ranks.push_back({table.servers.back(), text_in(device, "device_id"),
                               text_in(device, "device_ip"), text_in(device, "rank_id")});
      }
    }
    if (table.ranks.empty() && !json.contains("rank_list") && !json.contains("group_list"))
      table.error = "it lists no device";
    return table;
  } catch (const Json::exception& failure) {
    return {.path = path, .error = std::string(after(failure.what(), "] ").substr(0, 200))};
  }
}

}  // namespace allclear
