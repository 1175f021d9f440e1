pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
find_program(KDSL_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has NumPy")

include(devices.cmake)

# The shim comes first: it is one of the devices that the other folders' tests run on.
foreach(folder cuda_shim runner translator runtime language accuracy modes fourier random cli install
        python)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
        add_subdirectory(${folder})
    endif()
endforeach()
