#include "model/secrets.h"

#include <array>

#include "base/lists.h"
#include "base/text.h"

namespace allclear {
namespace {

constexpr const char* kMask = "***";
constexpr std::array kSecretParts = {"SECRET", "PASSW", "PASSPHRASE", "CREDENTIAL", "WEBHOOK"};
constexpr std::array kSecretWords = {"PASS", "SSHPASS", "PWD", "AUTH", "AUTHORIZATION", "CREDS",
                                     "KEYS", "JWT",     "PAT", "DSN",  "COOKIE"};
// Those of InfiniBand's partitions, queues and memory are numbers that settings name.
constexpr std::array kOpenKeys = {"PKEY", "QKEY", "RKEY", "LKEY", "MKEY"};
// These say where a secret is.
constexpr std::array kPlaceWords = {"FILE", "PATH", "DIR", "SOCK"};
constexpr std::string_view kNameCharacters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
constexpr size_t kShortestRandomWord = 20;

bool is_secret_word(const std::string& word) {
  if (has(kSecretWords, word) || word.ends_with("TOKEN")) return true;
  if (word.ends_with("KEY")) return !has(kOpenKeys, word);
  return any(kSecretParts, [&](const char* part) { return contains(word, part); });
}

// The length of the value at the start of `text`: a quoted string, or up to a separator.
size_t value_length(std::string_view text) {
  const bool quoted = text.starts_with('"') || text.starts_with('\'');
  if (quoted) return std::min(text.find(text[0], 1), text.size() - 1) + 1;
  return std::min(text.find_first_of(" \t\n;&\"'"), text.size());
}

std::string mask_assignments(std::string_view text) {
  std::string result;
  for (size_t equals = text.find('='); equals != std::string_view::npos; equals = text.find('=')) {
    const std::string_view before = text.substr(0, equals);
    const std::string_view name = before.substr(before.find_last_not_of(kNameCharacters) + 1);
    result += text.substr(0, equals + 1);
    text.remove_prefix(equals + 1);
    const size_t length = names_a_secret(name) ? value_length(text) : 0;
    if (length > 0) result += kMask;
    text.remove_prefix(length);
  }
  return result.append(text);
}

// For HTTP, a user name without a password is a token.
std::string mask_urls(std::string_view text) {
  std::string result;
  for (size_t start = text.find("://"); start != std::string_view::npos; start = text.find("://")) {
    result += text.substr(0, start + 3);
    text.remove_prefix(start + 3);
    const std::string_view authority = text.substr(0, text.find_first_of("/ \t\n"));
    const size_t at = authority.rfind('@');
    const bool is_http = result.ends_with("http://") || result.ends_with("https://");
    if (at == std::string_view::npos || !(is_http || contains(authority.substr(0, at), ":"))) continue;
    result += kMask;
    text.remove_prefix(at);
  }
  return result.append(text);
}

bool looks_random(std::string_view word) {
  return any(split(word, "/=:,'\""), [](const std::string& piece) {
    const bool has_digit = piece.find_first_of("0123456789") != std::string::npos;
    return piece.size() >= kShortestRandomWord && has_digit;
  });
}

}  // namespace

bool names_a_secret(std::string_view name) {
  const Strings parts = split(upper(name), "_-");
  if (parts.empty() || has(kPlaceWords, parts.back()) || name == "PWD") return false;
  return any(parts, is_secret_word);
}

std::string without_secrets(std::string_view text) { return mask_urls(mask_assignments(text)); }

std::string command_without_secrets(std::string_view command) {
  const std::string masked = without_secrets(command);
  std::string_view rest = masked;
  std::string result;
  std::string previous;
  while (!rest.empty()) {
    const size_t length = std::max<size_t>(value_length(rest), 1);
    const std::string_view word = rest.substr(0, length);
    rest.remove_prefix(length);
    if (trim(word).empty()) {
      result += word;
      continue;
    }
    const bool follows_option =
        previous.starts_with('-') && !contains(previous, "=") && names_a_secret(previous);
    const bool is_for_sshpass = contains(result, "sshpass") && !contains(result, kMask) &&
                                (previous == "-p" || (word.starts_with("-p") && length > 2));
    const bool is_secret = follows_option || is_for_sshpass || lower(previous) == "bearer" ||
                           contains(lower(word), "bearer ") || looks_random(word);
    result += is_secret ? kMask : word;
    previous = word;
  }
  return result;
}

}  // namespace allclear
