#include "report/pseudonyms.h"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include "base/lists.h"

namespace allclear {
namespace {

constexpr size_t kLongestName = 255;
constexpr size_t kLongestAddress = 45;
constexpr size_t kLongestMac = 59;
constexpr uint64_t kMaxKeys = 1000;
constexpr size_t kShortestAddress = 7;  // Shorter ones are more often C++ than IPv6.
constexpr int kAllBits = 128;
constexpr size_t kLongestUid = 5;

// An account, a container or a host often has such a name. It identifies nobody, and the rules go by these
// words in paths, in the titles of processes and in the origins of settings.
constexpr std::array kSoftwareWords = {"controller", "cuda",   "docker", "mpi",     "nccl",
                                       "node",       "nvidia", "python", "pytorch", "ray",
                                       "sglang",     "slurm",  "torch",  "vllm"};

// A short number is a user id, as in /run/user/0. Replacing it would change every other 0 too.
bool identifies_nobody(const std::string& name) {
  const bool is_uid = name.size() <= kLongestUid && parse_integer(name).has_value();
  return is_uid || has(kSoftwareWords, lower(name));
}

bool is_word_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

bool ends_word(std::string_view text, size_t length) {
  return length == text.size() || !is_word_character(text[length]);
}

// The leading bits that say what kind of address it is.
int kept_bits(const IpAddress& address) {
  static const std::vector<Cidr> kinds =
      mapped(std::array{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "100.64.0.0/10",
                        "fe80::/64", "fd00::/8"},
             [](const char* text) { return Cidr::parse(text).value_or(Cidr{}); });
  if (address.is_loopback() || !address.may_be_contacted()) return kAllBits;
  const Cidr* kind = first(kinds, [&](const Cidr& each) { return each.covers(address); });
  return kind != nullptr ? kind->prefix : 3;
}

}  // namespace

void Pseudonyms::add(const std::string& name, const std::string& stand_in) {
  if (name.empty() || IpAddress::parse(name) || identifies_nobody(name)) return;
  names_.emplace(name, stand_in);
  names_.emplace(lower(name), stand_in);
}

// Whether a bit flips depends on those before it alone, which is what keeps subnets together.
IpAddress Pseudonyms::scrambled(const IpAddress& address) const {
  std::string bytes(address.bytes());
  for (int bit = kept_bits(address); bit < static_cast<int>(bytes.size() - 1) * 8; ++bit) {
    const std::string before = std::string(address.masked(bit).bytes()) + static_cast<char>(bit);
    char& byte = bytes[static_cast<size_t>(bit / 8)];
    if (XXH64(before.data(), before.size(), key_.value_or(0)) % 2 == 1)
      byte = static_cast<char>(byte ^ (0x80 >> (bit % 8)));
  }
  return IpAddress::from_bytes(bytes);
}

void Pseudonyms::settle(const std::string& key) {
  // A stand-in must not be one of the real addresses, nor of another kind.
  const auto fits = [&](const IpAddress& address) {
    const IpAddress other = scrambled(address);
    return kept_bits(address) == kAllBits ||
           (!seen_.contains(other) && kept_bits(other) == kept_bits(address));
  };
  for (uint64_t attempt = 0; attempt < kMaxKeys; ++attempt) {
    key_ = XXH64(key.data(), key.size(), attempt);
    if (all(seen_, fits)) return;
  }
}

IpAddress Pseudonyms::replace(const IpAddress& address) {
  if (key_) return scrambled(address);
  seen_.insert(address);
  return address;
}

Cidr Pseudonyms::replace(const Cidr& cidr) {
  const Cidr other{replace(cidr.ip), cidr.prefix};
  return cidr == cidr.subnet() ? other.subnet() : other;
}

std::optional<std::string> Pseudonyms::take_name(std::string_view& text) const {
  const size_t longest = std::min({text.find_first_of(" \t\"'=,"), text.size(), kLongestName});
  for (size_t length = longest; length > 0; --length) {
    const auto found = ends_word(text, length) ? names_.find(text.substr(0, length)) : names_.end();
    if (found == names_.end()) continue;
    text.remove_prefix(length);
    return found->second;
  }
  return std::nullopt;
}

// Anybody's, of Ethernet or InfiniBand.
std::optional<std::string> Pseudonyms::take_mac(std::string_view& text) {
  const std::string_view start = text.substr(0, kLongestMac + 1);
  std::string mac = lower(start.substr(0, start.find_first_not_of("0123456789abcdefABCDEF:")));
  if (mac.ends_with(':')) mac.pop_back();
  const Strings bytes = split(mac, ":");
  const bool is_mac = (bytes.size() == 6 || bytes.size() == 20) && mac.size() == 3 * bytes.size() - 1 &&
                      all(bytes, [](const std::string& byte) { return byte.size() == 2; });
  if (!is_mac || mac.find_first_not_of("0:") == std::string::npos) return std::nullopt;
  text.remove_prefix(mac.size());
  if (!key_) return mac;
  const size_t number = macs_.size() + 1;
  const std::string next =
      fmt::format("02:00:00:{:02x}:{:02x}:{:02x}", number >> 16U, (number >> 8U) % 256, number % 256);
  return macs_.emplace(mac, next).first->second;
}

std::optional<std::string> Pseudonyms::take_address(std::string_view& text) {
  const size_t longest =
      std::min({text.find_first_not_of("0123456789abcdefABCDEF:./"), text.size(), kLongestAddress + 4});
  for (size_t length = longest; length >= kShortestAddress; --length) {
    if (!ends_word(text, length)) continue;
    const auto cidr = Cidr::parse(text.substr(0, length));
    const auto address = IpAddress::parse(text.substr(0, length));
    if (!cidr && !address) continue;
    text.remove_prefix(length);
    return cidr ? replace(*cidr).text() : replace(*address).text();
  }
  return std::nullopt;
}

std::string Pseudonyms::replace(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    auto stand_in = take_name(text);
    if (!stand_in) stand_in = take_mac(text);
    if (!stand_in) stand_in = take_address(text);
    if (stand_in) {
      result += *stand_in;
      continue;
    }
    const auto word =
        static_cast<size_t>(std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin());
    result += text.substr(0, std::max<size_t>(word, 1));
    text.remove_prefix(std::max<size_t>(word, 1));
  }
  return result;
}

}  // namespace allclear
