#include <algorithm>

#include "model/formats/graph.h"
#include "tests/model/formats/graph/draft.h"

extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

// Any input must give a valid model or an Error.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    dptab::model::Model model = dptab::model::read_graph({reinterpret_cast<const char*>(data), size});
    validate(model);
  } catch (const dptab::Error&) {
    return 0;
  }
  return 0;
}

// Most changes of bytes stop at the wire format, so most mutations change the graph instead.
extern "C" [[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                                                         size_t capacity, unsigned seed) {
  std::mt19937 random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, capacity);
  try {
    dptab::test::Draft draft({reinterpret_cast<const char*>(data), size});
    draft.mutate(random);
    const std::string bytes = draft.bytes();
    return std::copy_n(bytes.begin(), std::min(bytes.size(), capacity), data) - data;
  } catch (const dptab::Error&) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
}
