#include "explain/pickle.h"

#include <unordered_map>

#include "base/text.h"

namespace allclear::explain {
namespace {

constexpr size_t kMaxPickleValues = 500000;
constexpr size_t kMaxPickleItems = 8 * kMaxPickleValues;

// The opcodes are those of Python's pickletools.
class Unpickler {
 public:
  explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

  Result<Pickle> run() {
    while (sound_ && !rest_.empty()) {
      const auto opcode = static_cast<uint8_t>(number(1));
      if (opcode == '.') {
        pickle_.root = top();
        if (!sound_) break;
        return std::move(pickle_);
      }
      if (!scalar(opcode) && !container(opcode) && !bookkeeping(opcode))
        return Error{fmt::format("the pickle holds more than plain data (opcode {:#04x})", opcode)};
      if (pickle_.values.size() > kMaxPickleValues || memo_.size() > kMaxPickleValues ||
          pushed_ + marks_.size() > kMaxPickleItems)
        return Error{"the pickle holds too many values"};
    }
    return Error{"the pickle is damaged or cut short"};
  }

 private:
  using Kind = Pickle::Kind;

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) sound_ = false;
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  uint64_t number(uint64_t width) {
    const std::string_view bytes = take(width).substr(0, 8);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    return value;
  }

  int64_t signed_number(uint64_t width) {
    const uint64_t value = number(width);
    if (width == 0 || width >= 8) return static_cast<int64_t>(value);
    const uint64_t unused = 64 - 8 * width;
    return static_cast<int64_t>(value << unused) >> unused;
  }

  void push_index(uint32_t index) {
    stack_.push_back(index);
    ++pushed_;
  }

  void push(Pickle::Value value) {
    push_index(static_cast<uint32_t>(pickle_.values.size()));
    pickle_.values.push_back(std::move(value));
  }

  uint32_t top() {
    if (stack_.empty()) sound_ = false;
    return sound_ ? stack_.back() : 0;
  }

  std::vector<uint32_t> pop(size_t count) {
    if (count > stack_.size()) sound_ = false;
    if (!sound_) return {};
    std::vector<uint32_t> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<uint32_t> pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) sound_ = false;
    if (!sound_) return {};
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void extend(Kind kind, const std::vector<uint32_t>& items) {
    const uint32_t target = top();
    sound_ = sound_ && pickle_.values[target].kind == kind && (kind == Kind::list || items.size() % 2 == 0);
    if (!sound_) return;
    std::vector<uint32_t>& all = pickle_.values[target].items;
    all.insert(all.end(), items.begin(), items.end());
  }

  // clang-format off
  bool scalar(uint8_t opcode) {
    switch (opcode) {
      case 'N': push({}); break;
      case 'G': take(8); push({}); break;
      case 0x88: push({Kind::integer, 1}); break;
      case 0x89: push({Kind::integer, 0}); break;
      case 'K': push({Kind::integer, static_cast<int64_t>(number(1))}); break;
      case 'M': push({Kind::integer, static_cast<int64_t>(number(2))}); break;
      case 'J': push({Kind::integer, signed_number(4)}); break;
      case 0x8a: push({Kind::integer, signed_number(number(1))}); break;
      case 'X': push({Kind::text, 0, take(number(4))}); break;
      case 0x8c: push({Kind::text, 0, take(number(1))}); break;
      default: return false;
    }
    return true;
  }

  bool container(uint8_t opcode) {
    switch (opcode) {
      case '}': push({Kind::dictionary}); break;
      case ']': case ')': push({Kind::list}); break;
      case 't': push({.kind = Kind::list, .items = pop_to_mark()}); break;
      case 0x85: case 0x86: case 0x87: push({.kind = Kind::list, .items = pop(opcode - 0x84U)}); break;
      case 'a': extend(Kind::list, pop(1)); break;
      case 'e': extend(Kind::list, pop_to_mark()); break;
      case 's': extend(Kind::dictionary, pop(2)); break;
      case 'u': extend(Kind::dictionary, pop_to_mark()); break;
      default: return false;
    }
    return true;
  }

  bool bookkeeping(uint8_t opcode) {
    switch (opcode) {
      case 0x80: take(1); break;
      case 0x95: take(8); break;
      case '(': marks_.push_back(stack_.size()); break;
      case 'q': memorise(number(1)); break;
      case 'r': memorise(number(4)); break;
      case 0x94: memorise(memo_.size()); break;
      case 'h': recall(number(1)); break;
      case 'j': recall(number(4)); break;
      default: return false;
    }
    return true;
  }
  // clang-format on

  void memorise(uint64_t slot) { memo_[slot] = top(); }

  void recall(uint64_t slot) {
    if (!memo_.contains(slot)) sound_ = false;
    if (sound_) push_index(memo_[slot]);
  }

  std::string_view rest_;
  Pickle pickle_;
  std::vector<uint32_t> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, uint32_t> memo_;
  size_t pushed_ = 0;
  bool sound_ = true;
};

}  // namespace

Result<Pickle> parse_pickle(std::string_view bytes) { return Unpickler(bytes).run(); }

}  // namespace allclear::explain
