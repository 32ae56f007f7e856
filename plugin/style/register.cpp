#include "plugin/style/register.h"

#include <dlfcn.h>

#include <set>
#include <string_view>

#include "force.h"
#include "plugin/style/messages.h"
#include "plugin/style/pair_tab.h"
#include "plugin/style/plugin_entry.h"

// From plugin.h, which is not installed either.
namespace LAMMPS_NS {
[[gnu::visibility("default")]] int plugin_get_num_plugins();
[[gnu::visibility("default")]] const dptab::style::PluginEntry* plugin_get_info(int index);
}  // namespace LAMMPS_NS

namespace dptab {
namespace {

using Creator = LAMMPS_NS::Force::PairCreator;
using style::PluginEntry;

constexpr const char* kPlainName = "deepmd";

LAMMPS_NS::Pair* create(LAMMPS_NS::LAMMPS* lmp) { return new style::PairTab(lmp); }

// LAMMPS lets the first plugin keep a name, so DeePMD-kit's lost its pair style if it came after ours. Its
// other styles lead to its library, whose entry point then offers the pair style again.
Creator displaced_creator(LAMMPS_NS::LAMMPS* lmp) {
  std::set<void*> libraries;
  void* own = nullptr;
  for (int index = 0; index < LAMMPS_NS::plugin_get_num_plugins(); ++index) {
    const PluginEntry* entry = LAMMPS_NS::plugin_get_info(index);
    libraries.insert(entry->handle);
    if (std::string_view(entry->name) == kPlainName) own = entry->handle;
  }
  libraries.erase(own);

  static thread_local Creator offered;
  offered = nullptr;
  const style::RegisterFunction collect = [](PluginEntry* entry, void*) {
    if (std::string_view(entry->category) == "pair" && std::string_view(entry->name) == kPlainName) {
      offered = reinterpret_cast<Creator>(entry->creator);
    }
  };
  for (void* library : libraries) {
    const auto init = reinterpret_cast<decltype(&register_styles)>(dlsym(library, "lammpsplugin_init"));
    if (init != nullptr) init(lmp, library, reinterpret_cast<void*>(collect));
  }
  return offered;
}

LAMMPS_NS::Pair* create_plain(LAMMPS_NS::LAMMPS* lmp) {
  const Creator theirs = displaced_creator(lmp);
  return theirs != nullptr ? theirs(lmp) : create(lmp);
}

}  // namespace

void register_styles(void* lmp, void* handle, void* register_function) {
  const auto* lammps = static_cast<LAMMPS_NS::LAMMPS*>(lmp);
  const auto add = [&](const char* name, const char* info, Creator creator) {
    if (lammps->force->pair_map->contains(name)) return;
    PluginEntry entry{nullptr, "pair", name, info, "the dptab project", reinterpret_cast<void*>(creator),
                      handle};
    reinterpret_cast<style::RegisterFunction>(register_function)(&entry, lmp);
  };
  add(style::kStyleName, "pair style deepmd/tab, tabulated Deep Potential models", create);
  add(kPlainName, "the plain name deepmd, which yields to DeePMD-kit", create_plain);
}

}  // namespace dptab
