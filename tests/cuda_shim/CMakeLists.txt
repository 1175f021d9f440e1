find_library(KDSL_REAL_NVRTC NAMES libnvrtc.so.13
    HINTS ENV LD_LIBRARY_PATH PATHS /usr/local/cuda PATH_SUFFIXES lib lib64)
find_program(KDSL_SHIM_CXX NAMES g++ c++ DOC "Builds emitted CUDA for the host")
if(NOT KDSL_REAL_NVRTC OR NOT KDSL_SHIM_CXX)
    kdsl_add_device(shim PRESENT FALSE)
    return()
endif()

set(environment "LD_LIBRARY_PATH=$build/tests/cuda_shim\${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
kdsl_add_device(shim PRESENT TRUE ENVIRONMENT ${environment})

# Multiplications and additions are fused, as nvcc has it, and undefined behaviour ends a launch.
# Without -frounding-math, GCC 12 takes 0.0f - (float)k for a negation, which gives -0.
set(host_command '${KDSL_SHIM_CXX}' -include '${CMAKE_CURRENT_SOURCE_DIR}/prelude.hpp'
    -std=c++20 -w -pipe -shared -fPIC -nostdlib -fvisibility=hidden -fsigned-char
    -fno-exceptions -fno-strict-aliasing -fno-math-errno -fno-asynchronous-unwind-tables
    -O1 -fexpensive-optimizations -ffp-contract=fast -frounding-math -fno-sanitize-recover=all
    -fsanitize=signed-integer-overflow,integer-divide-by-zero,shift-exponent,float-cast-overflow
    -fsanitize=bounds-strict,alignment,null
    -Wl,-z,defs '$<TARGET_FILE:kdsl_cuda_shim>')
file(STRINGS /proc/cpuinfo has_fma REGEX "^(flags.* fma|Features.* asimd) " LIMIT_COUNT 1)
if(has_fma MATCHES ^flags)
    list(APPEND host_command -mfma)
endif()
list(JOIN host_command " " host_command)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.hpp device.h)
file(READ prelude.hpp prelude)
file(READ device.h device)
string(MD5 hash "${host_command}${prelude}${device}")
string(SUBSTRING ${hash} 0 7 hash)

add_library(kdsl_cuda_shim SHARED calls.c devices.c grid.c memory.c modules.c seeds.c streams.c)
set_target_properties(kdsl_cuda_shim PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(kdsl_cuda_shim PUBLIC . ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(kdsl_cuda_shim PRIVATE m ${CMAKE_DL_LIBS} Threads::Threads)

add_library(kdsl_nvrtc_shim SHARED nvrtc.c host_build.c)
set_target_properties(kdsl_nvrtc_shim PROPERTIES OUTPUT_NAME nvrtc SOVERSION 13)
target_compile_definitions(kdsl_nvrtc_shim PRIVATE
    REAL_NVRTC="${KDSL_REAL_NVRTC}" HOST_COMMAND="${host_command}" SOURCE_HASH=0x${hash}U)
target_link_libraries(kdsl_nvrtc_shim PUBLIC kdsl_cuda_shim PRIVATE ${CMAKE_DL_LIBS})

add_library(kdsl_cufft_shim SHARED cufft.c)
set_target_properties(kdsl_cufft_shim PROPERTIES OUTPUT_NAME cufft SOVERSION 12)
target_include_directories(kdsl_cufft_shim PRIVATE ${PROJECT_SOURCE_DIR}/fft)
target_link_libraries(kdsl_cufft_shim PRIVATE kdsl_cuda_shim m)

# Sanitizers cannot follow a switch of stacks, and the real libraries are not instrumented either.
foreach(library kdsl_cuda_shim kdsl_nvrtc_shim)
    target_compile_options(${library} PRIVATE -fno-sanitize=all)
endforeach()

add_executable(test_cuda_shim test_driver.c test_kernels.c fixture.c)
target_compile_definitions(test_cuda_shim PRIVATE
    KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" HOST_HAS_FMA=$<BOOL:${has_fma}>)
target_link_libraries(test_cuda_shim PRIVATE kdsl_nvrtc_shim PkgConfig::cmocka m)
kdsl_add_device_test(cuda_shim COMMAND test_cuda_shim DEVICES shim)
