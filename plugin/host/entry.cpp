#include "plugin/style/register.h"

extern "C" [[gnu::visibility("default")]] void lammpsplugin_init(void* lmp, void* handle,
                                                                 void* register_function) {
  dptab::register_styles(lmp, handle, register_function);
}
