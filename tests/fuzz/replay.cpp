// Runs a libFuzzer entry point once on each file that is named.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    std::cout << argv[index] << std::endl;
    std::ifstream file(argv[index], std::ios::binary);
    if (!file) return 1;
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
  }
  return argc > 1 ? 0 : 1;
}
