#include "model/formats/read.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "kernels/limits.h"
#include "model/formats/containers/parsers.h"
#include "model/formats/graph.h"
#include "model/formats/tree/read_tree.h"

namespace dptab::model {
namespace {

namespace fs = std::filesystem;

// Files that get mistaken for models, by how they start.
struct Lookalike {
  std::string_view start;
  std::string_view complaint;
};
constexpr std::string_view kPacked = "this is a compressed archive, not a model. Unpack it first";
constexpr std::string_view kSavedModel =
    "this is a TensorFlow SavedModel, which holds a program rather than a description of the model. Make a "
    "file from its source with `dp convert-backend SOURCE model.dp`";
constexpr std::string_view kPickle =
    "this is a Python pickle, such as a training checkpoint, not a frozen model. Make one with `dp freeze`";
constexpr std::array kLookalikes = {
    Lookalike{"version https://git-lfs",
              "this is a Git LFS pointer, not the model itself. Fetch the model with `git lfs pull`"},
    Lookalike{"/annex/objects/",
              "this is a git-annex pointer, not the model itself. Fetch the model with `git annex get`"},
    Lookalike{"model_checkpoint_path:",
              "this is the list of a training run's checkpoints. Make a model with `dp freeze -o model.pb`"},
    Lookalike{"node {",
              "this is a TensorFlow graph as text. Make a binary one with `dp convert-from pbtxt -i FILE -o "
              "model.pb`"},
    Lookalike{"\x08\x01\x12", kSavedModel},
    Lookalike{"\x80\x02", kPickle},
    Lookalike{"\x80\x04", kPickle},
    Lookalike{"\x1f\x8b", kPacked},
    Lookalike{"BZh", kPacked},
    Lookalike{"\xfd\x37zXZ", kPacked},
    Lookalike{"\x28\xb5\x2f\xfd", kPacked},
};

[[noreturn]] void refuse_directory(const fs::path& path) {
  const auto holds = [&](const char* name) {
    std::error_code unreadable;
    return fs::exists(path / name, unreadable);
  };
  require(!holds("saved_model.pb"), kSavedModel);
  require(
      !holds("_CHECKPOINT_METADATA"),
      "this is a directory with a JAX checkpoint. Make a file with `dp convert-backend DIRECTORY model.dp`");
  require(!holds("checkpoint"),
          "this is a directory of training checkpoints. Make a model in it with `dp freeze`");
  fail("this is a directory, not a model file");
}

bool is_text(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return true;  // UTF-16
  const std::string_view head = bytes.substr(0, 1024);
  return std::none_of(head.begin(), head.end(),
                      [](unsigned char c) { return c < ' ' && c != '\n' && c != '\r' && c != '\t'; });
}

Model recognise_and_read(std::string_view bytes) {
  require(!bytes.empty(), "the file is empty. Copy or download the model again");
  for (const Lookalike& lookalike : kLookalikes) {
    require(!bytes.starts_with(lookalike.start), lookalike.complaint);
  }
  if (bytes.starts_with("PK\x03\x04")) return read_archive(bytes);
  if (bytes.starts_with("\x89HDF")) return read_tree(parse_hdf5(bytes), "HDF5");
  if (is_text(bytes)) {
    const size_t first = bytes.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    require(first == std::string_view::npos || bytes[first] != '<',
            "this is a web page (HTML), not a model. Download the raw file instead");
    return read_tree(parse_yaml(bytes), "YAML");
  }
  // A graph has no signature, but starts with its first node.
  require(bytes.starts_with('\n'), "this is not a model in a known format (.pb, .pth, .pt2, .dp, .yaml)");
  return read_graph(bytes);
}

}  // namespace

std::string read_file(const std::string& path) {
  return within(path, [&] {
    std::error_code error;
    const fs::file_status status = fs::status(path, error);
    require(!error, "cannot open the file: ", error.message());
    if (fs::is_directory(status)) refuse_directory(path);
    require(fs::is_regular_file(status), "this is not a regular file");
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    if (!file) fail("cannot open the file: ", std::strerror(errno));
    const int64_t size = file.tellg();
    require(size <= limits::kFileBytes, "the file has ", size, " bytes; the limit is ", limits::kFileBytes);
    std::string bytes(Size(size).get(), '\0');
    if (!file.seekg(0).read(bytes.data(), size)) fail("cannot read the file: ", std::strerror(errno));
    return bytes;
  });
}

Model read_model(std::string_view bytes, const std::string& name) {
  return within(name, [&] {
    Model model = recognise_and_read(bytes);
    validate(model);
    return model;
  });
}

}  // namespace dptab::model
