#include <iostream>

#include "tools/command.h"

int main(int argc, char** argv) {
  return dptab::tools::run_command({argv + 1, argv + argc}, std::cout, std::cerr);
}
