# A C++ program, linked statically, that uses every option of kdsl_add_kernels.
cmake_minimum_required(VERSION 3.20)
project(options LANGUAGES C CXX)

find_package(KDSL REQUIRED)

add_executable(options main.cpp)
kdsl_add_kernels(options kernels.kdsl PREFIX my TARGETS ${TARGETS} ARCHITECTURES ${ARCHITECTURES}
    INSTANCES "fill<cfloat, 3>" move DEFINITIONS GAIN=10 IMPORT_FOLDERS model OPTIONS --math fast)
target_link_libraries(options PRIVATE KDSL::runtime_static)
target_compile_options(options PRIVATE -Wall -Wextra -Wpedantic -Werror)
