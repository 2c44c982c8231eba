#include "explain/literal_search.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace allclear::explain {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kGram = 5;
constexpr unsigned kHashBits = 18;
constexpr unsigned kBucketShift = 4;

uint64_t gram_at(const char* bytes, size_t available) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, std::min(available, sizeof word));
  return word << (64 - 8 * kGram);
}

size_t hash_of(uint64_t gram) { return gram * 0x9E3779B97F4A7C15 >> (64 - kHashBits); }

constexpr std::array<uint8_t, 256> kRarityOfByte = [] {
  constexpr std::string_view kByFrequency = " 0e1toirnacsl/2:.pdNCLIFO[]-umh_";
  std::array<uint8_t, 256> table{};
  table.fill(kByFrequency.size());
  uint8_t rank = 0;
  for (const char byte : kByFrequency) table[static_cast<uint8_t>(byte)] = rank++;
  return table;
}();

// A guess at how seldom logs hold these bytes: frequent letters and figures count little, and a piece of
// what begins most lines nothing.
size_t rarity(std::string_view bytes) {
  constexpr std::string_view kRoutine = "] NCCL INFO ";
  if (contains(kRoutine, bytes.substr(0, kGram)) || contains(kRoutine, bytes.substr(1))) return 0;
  size_t sum = 0;
  for (const char byte : bytes) sum += kRarityOfByte[static_cast<uint8_t>(byte)];
  return sum;
}

}  // namespace

LiteralSearch::LiteralSearch()
    : bits_((size_t{1} << kHashBits) / 64), buckets_(size_t{1} << (kHashBits - kBucketShift)), entries_(1) {}

size_t LiteralSearch::sharers(const char* bytes) const {
  return entries_[buckets_[hash_of(gram_at(bytes, kGram)) >> kBucketShift]].depth;
}

void LiteralSearch::add(const std::string& literal, size_t owner) {
  size_t best = 0;
  for (size_t at = 0, rarest = 0; at + kShortest <= literal.size(); ++at) {
    // Bytes that many literals share, such as "CUDA ", would have each of them compared wherever they occur.
    const size_t crowding = sharers(literal.data() + at) + sharers(literal.data() + at + 1);
    const size_t here = 64 * rarity(std::string_view(literal).substr(at, kShortest)) / (16 + crowding);
    if (here > rarest) {
      rarest = here;
      best = at;
    }
  }
  // The search meets one of two neighbours, wherever the literal lies.
  for (const size_t offset : {best, best + 1}) {
    const uint64_t gram = gram_at(literal.data() + offset, kGram);
    const size_t hash = hash_of(gram);
    bits_[hash / 64] |= uint64_t{1} << hash % 64;
    entries_.push_back(
        {literal, gram, offset, owner, buckets_[hash >> kBucketShift], sharers(literal.data() + offset) + 1});
    buckets_[hash >> kBucketShift] = static_cast<uint32_t>(entries_.size() - 1);
  }
}

void LiteralSearch::compare(std::string_view text, size_t place, uint64_t gram,
                            std::vector<Match>& matches) const {
  for (uint32_t i = buckets_[hash_of(gram) >> kBucketShift]; i != 0; i = entries_[i].next) {
    const Entry& entry = entries_[i];
    if (entry.gram != gram || place < entry.offset) continue;
    const std::string_view found = text.substr(place - entry.offset, entry.literal.size());
    if (found.back() == entry.literal.back() && found == entry.literal)
      matches.push_back({place, entry.owner});
  }
}

void LiteralSearch::find(std::string_view text, size_t from, size_t to, std::vector<Match>& matches) const {
  matches.clear();
  const uint64_t* bits = bits_.data();
  const size_t whole_words = std::min(to, text.size() - std::min(text.size(), sizeof(uint64_t)));
  size_t place = from;
  for (; place < whole_words; place += 2) {
    const uint64_t gram = gram_at(text.data() + place, sizeof(uint64_t));
    const size_t hash = hash_of(gram);
    if ((bits[hash / 64] >> hash % 64 & 1) != 0) [[unlikely]]
      compare(text, place, gram, matches);
  }
  for (; place < to; place += 2)
    compare(text, place, gram_at(text.data() + place, text.size() - place), matches);
}

}  // namespace allclear::explain
