# The host's side is plain C++. Only the modules need a vendor's compiler.
add_library(dptab_gpu STATIC
  gpu.cpp gpu_engine.cpp inputs.cpp modules.cpp operator_backend.cpp program.cpp results.cpp)
target_link_libraries(dptab_gpu PUBLIC dptab_kernels)

add_library(dptab_engines STATIC open.cpp)
target_link_libraries(dptab_engines PUBLIC dptab_cpu dptab_gpu)

option(DPTAB_CUDA "Build the CUDA module if nvcc is found" ON)
option(DPTAB_HIP "Build the HIP module if hipcc is found" ON)
set(DPTAB_CUDA_ARCHITECTURES 80 90 CACHE STRING "NVIDIA architectures; the last also serves later ones")
set(DPTAB_HIP_ARCHITECTURES gfx90a CACHE STRING "AMD architectures")

# dptab_gpu_module(NAME COMPILER OPTION...). A module is one file, and takes none of the host's options.
# CMake's own HIP language cannot use Debian's ROCm.
function(dptab_gpu_module name)
  set(module ${PROJECT_BINARY_DIR}/dptab_${name}.so)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/device/module.cpp)
  add_custom_command(OUTPUT ${module}
    COMMAND ${ARGN} -std=c++20 -O3 -shared -I${PROJECT_SOURCE_DIR}
      [[-DDPTAB_VENDOR_HEADER="kernels/gpu/device/vendor.h"]] -MD -MF ${name}.d -MT ${module} -o ${module} ${source}
    DEPENDS ${source}
    DEPFILE ${name}.d
    VERBATIM)
  add_custom_target(dptab_${name} ALL DEPENDS ${module})
  install(PROGRAMS ${module} DESTINATION lib/dptab)
endfunction()

if(CMAKE_COMPILE_WARNING_AS_ERROR)
  set(nvcc_strict -Werror=all-warnings)
  set(hipcc_strict -Werror)
endif()

if(DPTAB_CUDA AND NOT DPTAB_SANITIZE)
  find_program(DPTAB_NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  if(DPTAB_NVCC)
    execute_process(COMMAND ${DPTAB_NVCC} --version OUTPUT_VARIABLE nvcc_version)
  endif()
  if(nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
    list(TRANSFORM DPTAB_CUDA_ARCHITECTURES REPLACE ".+" "-gencode=arch=compute_\\0,code=sm_\\0" OUTPUT_VARIABLE targets)
    list(GET DPTAB_CUDA_ARCHITECTURES -1 newest)
    dptab_gpu_module(cuda ${DPTAB_NVCC} -x cu ${targets} -gencode=arch=compute_${newest},code=compute_${newest}
      ${nvcc_strict} -Xptxas=-warn-spills -lineinfo -Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra -Xlinker=--exclude-libs,ALL)
  else()
    message(NOTICE "Skipping the CUDA module: found no nvcc of version 12 or newer")
  endif()
endif()

if(DPTAB_HIP AND NOT DPTAB_SANITIZE)
  find_program(DPTAB_HIPCC hipcc PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
  if(DPTAB_HIPCC)
    list(TRANSFORM DPTAB_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE targets)
    # Hardware atomics are right for all memory that hipMalloc gives.
    dptab_gpu_module(hip ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd ${DPTAB_HIPCC} ${targets} -munsafe-fp-atomics
      -fPIC -fvisibility=hidden -Wall -Wextra -Wno-missing-field-initializers ${hipcc_strict})
  else()
    message(NOTICE "Skipping the HIP module: found no hipcc")
  endif()
endif()
