#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dptab::model {

// A zip archive in memory. It borrows the bytes.
class Zip {
 public:
  explicit Zip(std::string_view bytes);
  Zip(const Zip&) = delete;
  Zip& operator=(const Zip&) = delete;

  bool has(const std::string& name) const { return entries_.contains(name); }
  // The shortest name that ends with `ending`, less that ending.
  std::optional<std::string> folder_of(const std::string& ending) const;
  // Verifies the checksum, and that all reads together stay within limits::kFileBytes.
  std::string read(const std::string& name);

 private:
  struct Source {
    std::string_view bytes;
    uint64_t position = 0;
  };
  struct Entry {
    uint64_t directory_offset;
    uint64_t index;
    uint64_t size;
    uint64_t packed_size;
    uint64_t checksum;
  };
  static void* open(Source& source);

  Source source_;
  std::unique_ptr<void, int (*)(void*)> archive_;
  std::map<std::string, Entry> entries_;
  int64_t bytes_read_ = 0;
};

}  // namespace dptab::model
