#pragma once

#include <cstddef>
#include <span>

// The loader must load into any LAMMPS, or LAMMPS would log one line and carry on without it. So the code in
// this folder calls only the C library and LAMMPS's C interface: nothing of MPI or of the C++ run-time
// library.
namespace dptab::host {

// The MPI libraries of one family share their handles and constants.
enum class Mpi { none, open_mpi, mpich, other };

// A member, and the bytes that its class's constructor leaves in it.
struct Landmark {
  std::size_t offset;
  const void* value;
  std::size_t size;
};

// A class that the module derives from.
struct BaseClass {
  std::size_t size;
  std::size_t virtual_functions;
  std::span<const Landmark> landmarks;
};

// A member whose address lammps_extract_global() gives.
struct Global {
  const char* keyword;
  const char* class_name;
  std::size_t object;  // offset in class LAMMPS of the pointer to the member's object
  std::size_t member;  // offset in that object
};

// The LAMMPS that one module was compiled for, as its headers describe it.
struct Target {
  const char* module;  // a file beside the loader
  int version;         // YYYYMMDD, or 0 if the headers came without one
  Mpi mpi;
  int tag_bytes;
  int big_bytes;
  BaseClass pair;
  BaseClass fix;
  std::span<const Global> globals;
  const Target* next;
};

// Each compiled copy of target.cpp adds itself to this list.
inline const Target* targets = nullptr;

}  // namespace dptab::host
