#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/error.h"

// The wire format of protocol buffers. Nothing is copied or allocated.
namespace dptab::model::graph {

template <class... Pieces>
[[noreturn]] void damaged(const Pieces&... pieces) {
  fail("the graph is truncated or damaged: ", pieces..., ". Copy or freeze the model again");
}

// Removes a variable-length integer from the front of `bytes`.
inline int64_t take_integer(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fu} << shift;
    if (byte < 0x80) return static_cast<int64_t>(value);
  }
  damaged("an integer has no end");
}

inline int64_t integer_in(std::string_view bytes) { return take_integer(bytes); }

// Calls visit(number, bytes) for each field. A number's bytes are its encoding, so a repeated field reads
// the same whether it is packed or not.
template <class Visit>
void for_each_field(std::string_view message, Visit&& visit) {
  enum Encoding { kInteger = 0, kEightBytes = 1, kCounted = 2, kFourBytes = 5 };
  while (!message.empty()) {
    const int64_t key = take_integer(message);
    if (key >> 3 <= 0) damaged("a field has the number ", key >> 3);
    uint64_t length = 0;
    switch (key & 7) {
      case kInteger: {
        std::string_view rest = message;
        take_integer(rest);
        length = message.size() - rest.size();
        break;
      }
      case kEightBytes:
        length = 8;
        break;
      case kCounted:
        length = take_integer(message);
        break;
      case kFourBytes:
        length = 4;
        break;
      default:
        damaged("a field has the unknown encoding ", key & 7);
    }
    if (length > message.size()) damaged("a field of ", length, " bytes ends after ", message.size());
    visit(key >> 3, message.substr(0, length));
    message.remove_prefix(length);
  }
}

// The last field with this number; empty if there is none.
inline std::string_view field(std::string_view message, int64_t number) {
  std::string_view found;
  for_each_field(message, [&](int64_t candidate, std::string_view bytes) {
    if (candidate == number) found = bytes;
  });
  return found;
}

}  // namespace dptab::model::graph
