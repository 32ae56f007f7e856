#include "plugin/style/register.h"

// What the loader calls, once it knows that this module fits the running LAMMPS.
extern "C" [[gnu::visibility("default")]] void dptab_module_init(void* lmp, void* handle,
                                                                 void* register_function) {
  dptab::register_styles(lmp, handle, register_function);
}
