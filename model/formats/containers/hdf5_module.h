#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The interface of the module that alone links HDF5, which can bring dozens of libraries and an MPI with it.
// No exception or allocation crosses it, since each side may have its own C++ runtime.
namespace dptab::model {

class Hdf5Receiver {
 public:
  virtual void json(std::string_view text) noexcept = 0;
  // Returns room for the dataset's values, or null to refuse it.
  virtual double* dataset(std::string_view name, std::span<const int64_t> shape, bool single) noexcept = 0;

 protected:
  ~Hdf5Receiver() = default;
};

// Hands over the root attribute "json" and the root's numeric datasets. Returns null, or what went wrong.
extern "C" [[gnu::visibility("default")]] const char* dptab_read_hdf5(const char* bytes, size_t size,
                                                                      Hdf5Receiver* receiver);

}  // namespace dptab::model
