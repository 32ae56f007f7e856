#include "model/formats/read.h"

// Any file must give a valid model or an Error. The seeds decide which reader is exercised.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    dptab::model::read_model({reinterpret_cast<const char*>(data), size}, "input");
  } catch (const dptab::Error&) {
    return 0;
  }
  return 0;
}
