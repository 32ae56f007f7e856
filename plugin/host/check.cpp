#include "plugin/host/check.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>

#include "plugin/host/library.h"

namespace dptab::host {
namespace {

// Room for the host's constructors to work in. What they leave alone keeps the filling.
struct alignas(64) Specimen {
  static constexpr unsigned char kFilling = 0xA5;
  unsigned char bytes[1 << 14];

  Specimen() { std::memset(bytes, kFilling, sizeof(bytes)); }

  bool looks_like(const BaseClass& base) const {
    return std::all_of(bytes + base.size, std::end(bytes), [](auto byte) { return byte == kFilling; }) &&
           std::all_of(base.landmarks.begin(), base.landmarks.end(), [&](const Landmark& landmark) {
             return std::memcmp(bytes + landmark.offset, landmark.value, landmark.size) == 0;
           });
  }
};

template <class Type>
Type* symbol(const char* name) {
  return reinterpret_cast<Type*>(dlsym(RTLD_DEFAULT, name));
}

// A virtual table holds an offset, the type's description, and then the functions.
bool has_virtual_functions(const char* table_name, std::size_t count) {
  Dl_info info;
  void* entry = nullptr;
  return dladdr1(symbol<void>(table_name), &info, &entry, RTLD_DL_SYMENT) && entry &&
         static_cast<const ElfW(Sym)*>(entry)->st_size == (count + 2) * sizeof(void*);
}

// Both probes put the count of instances back: it goes into names that restart files keep.
bool pair_matches(const BaseClass& pair, void* lmp) {
  auto* construct = symbol<void(void*, void*)>("_ZN9LAMMPS_NS4PairC2EPNS_6LAMMPSE");
  auto* destroy = symbol<void(void*)>("_ZN9LAMMPS_NS4PairD2Ev");
  auto* instances = symbol<int>("_ZN9LAMMPS_NS4Pair14instance_totalE");
  if (!construct || !destroy || !instances) return false;
  Specimen specimen;
  construct(&specimen, lmp);
  const bool matches = specimen.looks_like(pair);
  destroy(&specimen);
  --*instances;
  return matches && has_virtual_functions("_ZTVN9LAMMPS_NS4PairE", pair.virtual_functions);
}

bool fix_matches(const BaseClass& fix, void* lmp) {
  auto* construct = symbol<void(void*, void*, int, const char**)>("_ZN9LAMMPS_NS3FixC2EPNS_6LAMMPSEiPPc");
  auto* destroy = symbol<void(void*)>("_ZN9LAMMPS_NS3FixD2Ev");
  auto* instances = symbol<int>("_ZN9LAMMPS_NS3Fix14instance_totalE");
  if (!construct || !destroy || !instances) return false;
  const char* arguments[] = {"probe", "all", "probe"};
  Specimen specimen;
  construct(&specimen, lmp, std::size(arguments), arguments);
  const bool matches = specimen.looks_like(fix);
  destroy(&specimen);
  --*instances;
  return matches && has_virtual_functions("_ZTVN9LAMMPS_NS3FixE", fix.virtual_functions);
}

// An older LAMMPS does not know every keyword.
bool global_matches(const Global& global, void* lmp) {
  const void* address = lammps_extract_global(lmp, global.keyword);
  const char* object = *reinterpret_cast<char**>(static_cast<char*>(lmp) + global.object);
  return !address || address == object + global.member;
}

const char* class_that_differs(const Target& target, void* lmp) {
  if (!pair_matches(target.pair, lmp)) return "Pair";
  if (!fix_matches(target.fix, lmp)) return "Fix";
  for (const Global& global : target.globals) {
    if (!global_matches(global, lmp)) return global.class_name;
  }
  return nullptr;
}

Mpi host_mpi() {
  const int handle_bytes = lammps_config_has_mpi_support();
  if (handle_bytes == 0) return Mpi::none;
  if (handle_bytes == sizeof(int)) return Mpi::mpich;
  return symbol<void>("ompi_mpi_comm_world") ? Mpi::open_mpi : Mpi::other;
}

const char* mpi_name(Mpi mpi) {
  constexpr const char* names[] = {"no MPI", "Open MPI", "MPICH or a relative", "another MPI library"};
  return names[static_cast<int>(mpi)];
}

const char* sizes_name(int tag_bytes, int big_bytes) {
  return tag_bytes == 8 ? "bigbig" : big_bytes == 8 ? "smallbig" : "smallsmall";
}

const char* host_sizes(void* lmp) {
  return sizes_name(lammps_extract_setting(lmp, "tagint"), lammps_extract_setting(lmp, "bigint"));
}

struct Date {
  char text[32];

  explicit Date(int version) {
    const char* month = &"???JanFebMarAprMayJunJulAugSepOctNovDec"[3L * std::min(version / 100 % 100, 12)];
    std::snprintf(text, sizeof(text), "%d %.3s %d", version % 100, month, version / 10000);
  }
};

}  // namespace

int report_differences(const Target& target, void* lmp, std::FILE* report) {
  int count = 0;
  const auto compare = [&](const char* what, const char* found, const char* expected) {
    if (std::strcmp(found, expected) == 0) return;
    std::fprintf(report, "  %s: %s in this LAMMPS, but the plugin was built for %s\n", what, found, expected);
    ++count;
  };
  if (target.version != 0) compare("version", Date(lammps_version(lmp)).text, Date(target.version).text);
  compare("integer sizes", host_sizes(lmp), sizes_name(target.tag_bytes, target.big_bytes));
  // Either of those explains a different layout. The size of MPI's handles does not enter the classes probed.
  if (const char* name = count == 0 ? class_that_differs(target, lmp) : nullptr) {
    std::fprintf(report,
                 "  class layout: %s in this LAMMPS (%s) differs from the plugin's headers, which are of "
                 "another update or version\n",
                 name, Date(lammps_version(lmp)).text);
    ++count;
  }
  compare("MPI library", mpi_name(host_mpi()), mpi_name(target.mpi));
  return count;
}

void report_remedy(void* lmp, std::FILE* report) {
  std::fprintf(report,
               "Rebuild dptab for this LAMMPS, in a new build folder:\n"
               "  cmake -B build -DLAMMPS_SOURCE_DIR=<its source tree> -DLAMMPS_SIZES=%s %s\n"
               "For the lammps package of PyPI, use \"pip install .\" instead. See docs/install.md.",
               host_sizes(lmp),
               host_mpi() == Mpi::none ? "-DDPTAB_MPI=OFF" : "-DMPI_CXX_COMPILER=<its mpicxx>");
}

}  // namespace dptab::host
