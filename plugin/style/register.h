#pragma once

namespace dptab {

// Registers pair_style deepmd/tab, and deepmd too if nothing else has that name. The arguments are those of
// lammpsplugin_init().
void register_styles(void* lmp, void* handle, void* register_function);

}  // namespace dptab
