#include "model/formats/containers/zip.h"

#include <minizip/unzip.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "kernels/limits.h"
#include "kernels/size.h"
#include "model/formats/containers/tree.h"

namespace dptab::model {
namespace {

constexpr std::string_view kAdvice = ". Copy or download the model again";
constexpr size_t kLongestTrailer = 22 + 65535;
constexpr uint64_t kBestDeflateRatio = 1032;

// In a damaged archive, minizip 1.2 asks for the next part of a split one, and crashes if it has no one to
// ask.
template <class Calls>
void refuse_other_disks(Calls& calls) {
  if constexpr (requires { calls.zopendisk64_file; }) {
    calls.zopendisk64_file = [](void*, void*, auto, int) -> void* { return nullptr; };
  }
}

}  // namespace

// minizip reads memory only through callbacks, whose integer types differ between its versions.
void* Zip::open(Source& source) {
  zlib_filefunc64_def calls{};
  calls.opaque = &source;
  calls.zopen64_file = [](void* opaque, const void*, int) { return opaque; };
  calls.zread_file = [](void*, void* stream, void* buffer, auto size) -> decltype(size) {
    Source& from = *static_cast<Source*>(stream);
    const size_t count = from.bytes.copy(static_cast<char*>(buffer), size, from.position);
    from.position += count;
    return count;
  };
  using Position = decltype(calls.ztell64_file(nullptr, nullptr));
  calls.ztell64_file = [](void*, void* stream) -> Position { return static_cast<Source*>(stream)->position; };
  calls.zseek64_file = [](void*, void* stream, Position offset, int origin) -> long {
    Source& in = *static_cast<Source*>(stream);
    if (origin != ZLIB_FILEFUNC_SEEK_SET)
      offset += origin == ZLIB_FILEFUNC_SEEK_END ? in.bytes.size() : in.position;
    if (offset > in.bytes.size()) return -1;
    in.position = offset;
    return 0;
  };
  calls.zclose_file = calls.zerror_file = [](void*, void*) { return 0; };
  refuse_other_disks(calls);
  return unzOpen2_64("", &calls);
}

Zip::Zip(std::string_view bytes) : source_{bytes}, archive_(open(source_), unzClose) {
  // Some versions of minizip salvage what they can of a truncated archive.
  const std::string_view tail = bytes.substr(bytes.size() - std::min(bytes.size(), kLongestTrailer));
  require(archive_ != nullptr && tail.rfind("PK\x05\x06") != std::string_view::npos,
          "the zip archive has no directory at its end, so it is truncated or damaged", kAdvice);
  for (int status = unzGoToFirstFile(archive_.get()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(archive_.get())) {
    unz_file_info64 info{};
    unz64_file_pos place{};
    std::array<char, 1024> name{};
    require(status == UNZ_OK &&
                unzGetCurrentFileInfo64(archive_.get(), &info, name.data(), name.size() - 1, nullptr, 0,
                                        nullptr, 0) == UNZ_OK &&
                unzGetFilePos64(archive_.get(), &place) == UNZ_OK,
            "the directory of the zip archive is damaged", kAdvice);
    entries_[name.data()] = {static_cast<uint64_t>(place.pos_in_zip_directory), place.num_of_file,
                             info.uncompressed_size, info.compressed_size, info.crc};
  }
}

std::optional<std::string> Zip::folder_of(const std::string& ending) const {
  std::optional<std::string> folder;
  for (const auto& [name, entry] : entries_) {
    if (name.ends_with(ending) && (!folder || name.size() - ending.size() < folder->size())) {
      folder = name.substr(0, name.size() - ending.size());
    }
  }
  return folder;
}

std::string Zip::read(const std::string& name) {
  const std::string what = "the zip entry " + excerpt(name);
  require(has(name), what, " is missing, so the file is damaged", kAdvice);
  const Entry& entry = entries_[name];
  require(entry.packed_size <= source_.bytes.size() && entry.size <= entry.packed_size * kBestDeflateRatio,
          what, " claims more bytes than the file can hold, so it is damaged", kAdvice);
  bytes_read_ = (Size(bytes_read_) + entry.size).get();
  require(bytes_read_ < limits::kFileBytes, "the archive unpacks to more than the limit of ",
          limits::kFileBytes, " bytes");

  unz64_file_pos place{};
  place.pos_in_zip_directory = entry.directory_offset;
  place.num_of_file = entry.index;
  std::string bytes(entry.size, '\0');
  require(unzGoToFilePos64(archive_.get(), &place) == UNZ_OK && unzOpenCurrentFile(archive_.get()) == UNZ_OK,
          what, " is damaged or encrypted", kAdvice);
  const int count = bytes.empty() ? 0 : unzReadCurrentFile(archive_.get(), bytes.data(), bytes.size());
  const bool intact = unzCloseCurrentFile(archive_.get()) == UNZ_OK && count == std::ssize(bytes);
  // minizip skips its own comparison when the two sizes of an entry disagree.
  require(intact && crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) == entry.checksum,
          what, " fails its checksum, so the file is damaged", kAdvice);
  return bytes;
}

}  // namespace dptab::model
