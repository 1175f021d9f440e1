pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_program(KDSL_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has NumPy")

include(devices.cmake)

# The shim comes first: it is one of the devices that the other folders' tests run on.
add_subdirectory(cuda_shim)
add_subdirectory(runner)
add_subdirectory(translator)
add_subdirectory(fuzz)
add_subdirectory(runtime)
add_subdirectory(language)
add_subdirectory(accuracy)
add_subdirectory(modes)
add_subdirectory(fourier)
add_subdirectory(random)
add_subdirectory(cli)
add_subdirectory(install)
add_subdirectory(python)
