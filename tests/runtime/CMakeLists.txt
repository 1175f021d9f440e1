# Tests of the C library.

add_library(runtime_test_support STATIC support.c kernels.c)
target_link_libraries(runtime_test_support PUBLIC PkgConfig::cmocka Threads::Threads m)
target_include_directories(runtime_test_support PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(runtime_test_support PUBLIC PROJECT_VERSION="${PROJECT_VERSION}")

function(add_test_program name)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE runtime_test_support ${ARGN})
endfunction()

foreach(name buffers launches host)
    add_test_program(${name} kdsl_runtime)
    kdsl_add_device_test(runtime.${name} COMMAND test_${name})
endforeach()
kdsl_add_device_test(runtime.host_cold COMMAND test_host cold)
