#include "kernels/module.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "kernels/error.h"

namespace dptab {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || object->l_name[0] == '\0';
  std::error_code unknown;  // leaves the path empty, and the module is reported as missing
  return fs::canonical(is_program ? "/proc/self/exe" : object->l_name, unknown).parent_path();
}

// Found at load, because a relative name goes stale when the working directory changes.
const fs::path kOwnFolder = own_folder();

// Empty if there is no such module.
fs::path path_of(const std::string& file) {
  for (const fs::path& folder : {kOwnFolder / "", kOwnFolder.parent_path() / "lib/dptab/"}) {
    fs::path path = folder / file;
    if (std::error_code unreadable; path.is_absolute() && fs::exists(path, unreadable)) return path;
  }
  return {};
}

}  // namespace

void* find_in_module(const std::string& file, const char* symbol) {
  const fs::path path = path_of(file);
  if (path.empty()) fail("the module ", file, " is not in ", kOwnFolder.string());
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (address == nullptr) fail("cannot open ", path.string(), ": ", dlerror());
  return address;
}

bool has_module(const std::string& file) { return !path_of(file).empty(); }

}  // namespace dptab
