#pragma once

#include <string>

namespace dptab {

// The address of `symbol` in one of dptab's modules, which stays open. The module lies beside the library or
// program that holds this code, or in ../lib/dptab from there. An Error says why it does not open.
void* find_in_module(const std::string& file, const char* symbol);

// Whether such a module is installed, which does not mean that it opens.
bool has_module(const std::string& file);

}  // namespace dptab
