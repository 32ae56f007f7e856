// Fuzzes what an archive's checksums shield: its pickle or its JSON. A seed is a whole archive, and its
// mutants are that entry alone.

#include "model/formats/containers/parsers.h"
#include "model/formats/containers/zip.h"
#include "model/formats/read.h"
#include "model/formats/tree/read_tree.h"

namespace {

using namespace dptab::model;

std::string entry_of(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    Zip zip(bytes);
    const std::string ending = zip.folder_of("/data.pkl") ? "/data.pkl" : "extra/model.json";
    return zip.read(zip.folder_of(ending).value_or("") + ending);
  } catch (const dptab::Error&) {
    return std::string(bytes);
  }
}

Tree unpickle(const std::string& bytes) {
  static const std::string archive = read_file(DPTAB_TEST_DATA "/random/linear.pth");
  Zip zip(archive);
  return parse_pickle(bytes, [&](const std::string& key) { return zip.read("linear/data/" + key); });
}

}  // namespace

extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t capacity);

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string entry = entry_of(data, size);
  try {
    Model model =
        read_tree(entry.starts_with('{') ? parse_json(entry) : describe_modules(unpickle(entry)), "");
    validate(model);
  } catch (const dptab::Error&) {
    return 0;
  }
  return 0;
}

extern "C" [[gnu::visibility("default")]] size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size,
                                                                         size_t capacity, unsigned /*seed*/) {
  return LLVMFuzzerMutate(data, entry_of(data, size).copy(reinterpret_cast<char*>(data), capacity), capacity);
}
