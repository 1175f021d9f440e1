# The hosts that race.py times.

file(GLOB kernels CONFIGURE_DEPENDS kernels/*.kdsl)
add_executable(bench_kdsl_host kdsl_host.c)
kdsl_add_kernels(bench_kdsl_host ${kernels})
target_link_libraries(bench_kdsl_host PRIVATE bench_support kdsl_cli_parts)
set_target_properties(bench_kdsl_host PROPERTIES OUTPUT_NAME kdsl_host)

add_executable(bench_peer_host peer_cuda.c peer_host.c peer_opencl.c)
target_include_directories(bench_peer_host PRIVATE ${PROJECT_SOURCE_DIR}/runtime)
target_link_libraries(bench_peer_host PRIVATE bench_support OpenCL::OpenCL)
set_target_properties(bench_peer_host PROPERTIES OUTPUT_NAME peer_host)

add_custom_target(bench_programs DEPENDS bench_kdsl_host bench_peer_host)

# The peers as C with OpenMP, for this machine's processor.
foreach(kernel ${kernels})
    get_filename_component(name ${kernel} NAME_WE)
    add_library(bench_peer_${name} MODULE peers/${name}.c)
    set_target_properties(bench_peer_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
    target_compile_options(bench_peer_${name} PRIVATE -O3 -march=native -ffp-contract=fast
        -fno-math-errno -fno-trapping-math $<$<C_COMPILER_ID:GNU>:-ftree-slp-vectorize>
        $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprefer-vector-width=512>)
    target_link_libraries(bench_peer_${name} PRIVATE OpenMP::OpenMP_C m)
    add_dependencies(bench_programs bench_peer_${name})
endforeach()
