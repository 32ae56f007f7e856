#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace dptab {

// The one exception type below the plugin. Its text names the item, what was found and what was expected.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Pieces>
std::string concat(const Pieces&... pieces) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << pieces);
  return text.str();
}

template <class... Pieces>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Pieces&... pieces) {
  throw Error(concat(pieces...));
}

template <class... Pieces>
void require(bool holds, const Pieces&... pieces) {
  if (!holds) fail(pieces...);
}

// Runs `work`, and puts "`place`: " before any error that it throws.
template <class Work>
decltype(auto) within(const std::string& place, Work&& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail(place, ": ", error.what());
  }
}

}  // namespace dptab
