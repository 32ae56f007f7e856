// dptabplugin.so: opens the module that was built for the running LAMMPS, or says why none was.
#include <dlfcn.h>

#include <climits>
#include <cstdlib>
#include <cstring>

#include "plugin/host/check.h"
#include "plugin/host/library.h"
#include "plugin/style/plugin_entry.h"

namespace dptab::host {
namespace {

using EntryPoint = void(void* lmp, void* handle, void* register_function);

constexpr int kWarning = 0;
constexpr int kErrorOnAllRanks = 2;

char refusal[4 * PATH_MAX];

void tell(void* lmp, int kind) {
  if (lammps_error) {
    lammps_error(lmp, kind, refusal);
  } else {
    std::fprintf(stderr, "%s: %s\n", kind == kWarning ? "WARNING" : "ERROR", refusal);
  }
}

[[noreturn]] void* refuse_pair_style(void* lmp) {
  tell(lmp, kErrorOnAllRanks);
  std::exit(EXIT_FAILURE);
}

// Were deepmd/tab simply missing, "-sf tab" would quietly run any other deepmd. A script that does not ask
// for it goes on after the warning.
void register_refusal(void* lmp, void* handle, void* register_function) {
  if (lammps_extract_setting(lmp, "world_rank") <= 0) tell(lmp, kWarning);
  style::PluginEntry entry{.category = "pair",
                           .name = "deepmd/tab",
                           .info = "pair style deepmd/tab, which cannot run in this LAMMPS",
                           .author = "the dptab project",
                           .creator = reinterpret_cast<void*>(refuse_pair_style),
                           .handle = handle};
  reinterpret_cast<style::RegisterFunction>(register_function)(&entry, lmp);
}

const Target& closest_target(void* lmp) {
  char unread[1024];
  std::FILE* report = fmemopen(unread, sizeof(unread), "w");
  const Target* closest = targets;
  int fewest = INT_MAX;
  for (const Target* target = targets; target; target = target->next) {
    const int count = report_differences(*target, lmp, report);
    if (count < fewest) closest = target, fewest = count;
  }
  std::fclose(report);
  return *closest;
}

// The module is never closed, since its threads outlive "plugin unload".
EntryPoint* open_module(void* lmp, std::FILE* report) {
  Dl_info self;
  dladdr(refusal, &self);
  char loader[PATH_MAX];
  // Modules lie beside the file itself, not beside a link to it.
  if (!realpath(self.dli_fname, loader)) std::snprintf(loader, sizeof(loader), "./%s", self.dli_fname);
  std::fprintf(report, "deepmd/tab: %s cannot run in this LAMMPS.\n", loader);

  const Target& target = closest_target(lmp);
  if (report_differences(target, lmp, report) == 0) {
    char path[2 * PATH_MAX];
    const int folder_length = static_cast<int>(std::strrchr(loader, '/') - loader);
    std::snprintf(path, sizeof(path), "%.*s/%s", folder_length, loader, target.module);
    void* module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void* entry = module ? dlsym(module, "dptab_module_init") : nullptr;
    if (entry) return reinterpret_cast<EntryPoint*>(entry);
    std::fprintf(report,
                 "  its module does not open: %s\n"
                 "Keep the plugin's folder whole, and use the compiler that built LAMMPS.\n",
                 dlerror());
  }
  report_remedy(lmp, report);
  return nullptr;
}

}  // namespace
}  // namespace dptab::host

extern "C" [[gnu::visibility("default")]] void lammpsplugin_init(void* lmp, void* handle,
                                                                 void* register_function) {
  using namespace dptab::host;
  std::FILE* report = fmemopen(refusal, sizeof(refusal) - 1, "w");
  EntryPoint* entry = open_module(lmp, report);
  std::fclose(report);
  (entry ? entry : register_refusal)(lmp, handle, register_function);
}
