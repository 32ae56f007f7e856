#pragma once

// LAMMPS's plugin interface. Its own header, lammpsplugin.h, is not installed.
namespace dptab::style {

struct PluginEntry {
  const char* lammps_version;
  const char* category;
  const char* name;
  const char* info;
  const char* author;
  void* creator;  // Pair* (LAMMPS*), or for a fix Fix* (LAMMPS*, int, char**)
  void* handle;
};

using RegisterFunction = void (*)(PluginEntry* entry, void* lmp);

}  // namespace dptab::style
