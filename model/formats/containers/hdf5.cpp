#include <cstring>

#include "kernels/module.h"
#include "kernels/size.h"
#include "model/formats/containers/hdf5_module.h"
#include "model/formats/containers/parsers.h"

namespace dptab::model {
namespace {

class Contents final : public Hdf5Receiver {
 public:
  // There is room for a file that h5repack has compressed.
  explicit Contents(int64_t file_bytes) : room_(file_bytes + 1'000'000) {}

  void json(std::string_view text) noexcept override { json_ = text; }

  double* dataset(std::string_view name, std::span<const int64_t> shape, bool single) noexcept override {
    Size count = 1;
    for (const int64_t extent : shape) count = count * extent;
    if (!count.valid() || count.get() > room_) return nullptr;
    room_ -= count.get();
    Array& array = arrays_["/" + std::string(name)];
    array = {{shape.begin(), shape.end()}, std::vector<double>(count.get()), single};
    return array.values.data();
  }

  Tree tree(int64_t file_bytes) && {
    Tree::Map named;
    for (auto& [name, array] : arrays_) named.emplace(name, std::move(array));
    return parse_json(std::move(json_), named, file_bytes);
  }

 private:
  int64_t room_;
  std::string json_;
  std::map<std::string, Array> arrays_;
};

// The JSON lies in a global heap, and HDF5 loops for ever over one that has zeros where a size should be, as
// an interrupted download can leave it. So a heap's objects must fill it exactly. The heap and each object
// have a 16-byte header that ends with their size; the free space comes last, has index 0 and counts its
// header.
bool is_sound_heap(std::string_view rest) {
  constexpr uint64_t kHeader = 16;
  const auto size = [&] {
    uint64_t value = 0;
    std::memcpy(&value, rest.data() + 8, sizeof(value));
    return value;
  };
  if (rest.size() < kHeader || size() < kHeader || size() > rest.size()) return false;
  rest = rest.substr(kHeader, size() - kHeader);
  while (rest.size() >= kHeader) {
    if (rest[0] == 0 && rest[1] == 0) return size() == rest.size();
    if (size() > (rest.size() - kHeader) / 8 * 8) return false;
    rest.remove_prefix(kHeader + (size() + 7) / 8 * 8);
  }
  return true;
}

}  // namespace

Tree parse_hdf5(std::string_view bytes) {
  constexpr std::string_view kHeap = "GCOL\x01";
  int heaps = 0;
  for (size_t at = bytes.find(kHeap); at != std::string_view::npos; at = bytes.find(kHeap, at + 1)) {
    require(++heaps <= 64 && is_sound_heap(bytes.substr(at)),
            "the HDF5 file is truncated or damaged. Copy or download the model again");
  }
  const auto read = within("reading a .dp file needs the HDF5 library", [] {
    return reinterpret_cast<decltype(&dptab_read_hdf5)>(
        find_in_module("libdptab_hdf5.so", "dptab_read_hdf5"));
  });
  Contents contents(std::ssize(bytes));
  if (const char* fault = read(bytes.data(), bytes.size(), &contents)) fail(fault);
  return std::move(contents).tree(std::ssize(bytes));
}

}  // namespace dptab::model
