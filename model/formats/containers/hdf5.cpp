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

}  // namespace

Tree parse_hdf5(std::string_view bytes) {
  const auto read = within("reading a .dp file needs the HDF5 library", [] {
    return reinterpret_cast<decltype(&dptab_read_hdf5)>(
        find_in_module("libdptab_hdf5.so", "dptab_read_hdf5"));
  });
  Contents contents(std::ssize(bytes));
  if (const char* fault = read(bytes.data(), bytes.size(), &contents)) fail(fault);
  return std::move(contents).tree(std::ssize(bytes));
}

}  // namespace dptab::model
