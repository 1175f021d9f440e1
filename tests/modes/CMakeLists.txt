# --fp64 soft and --math reproducible, which are tested by comparing devices with each other.
# PoCL is the reference, and each other device present is held to it.

get_property(others GLOBAL PROPERTY KDSL_DEVICES)
list(REMOVE_ITEM others pocl oclgrind)
list(JOIN others "," others)
set(python env KDSL=$<TARGET_FILE:kdsl_cli> KDSL_TEST_SCRIPTS=${PROJECT_BINARY_DIR}/tests/on
    KDSL_OTHER_DEVICES=${others}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}:${PROJECT_SOURCE_DIR}/tests/cli)
set(unittest ${KDSL_PYTHON} -B -m unittest)
kdsl_add_device_test(modes.soft_doubles DEVICES pocl COMMAND ${python} ${unittest} test_soft_doubles)
kdsl_add_device_test(modes.soft_doubles_long DEVICES pocl LABELS long TIMEOUT 7200
    COMMAND ${python} KDSL_TEST_ROUNDS=400 ${unittest} test_soft_doubles)
kdsl_add_device_test(modes.reproducible DEVICES pocl
    COMMAND ${python} ${unittest} test_reproducible.Programs)
kdsl_add_device_test(modes.reproducible_long DEVICES pocl LABELS long TIMEOUT 3600
    COMMAND ${python} ${unittest} test_reproducible.SlowToBuild)

# The library, within its bounds and bit for bit: CUDA, PoCL, and CUDA with soft doubles.
if(TARGET accuracy)
    set(library env OCL_ICD_VENDORS=${PROJECT_BINARY_DIR}/tests/vendors/pocl/
        $<TARGET_FILE:accuracy> --reproducible --device cuda --device opencl --soft-device cuda)
    kdsl_add_device_test(modes.library DEVICES shim cuda
        COMMAND ${library} --points 4000 exp log cbrt rsqrt min max "z / w")
    kdsl_add_device_test(modes.library_long DEVICES shim cuda LABELS long TIMEOUT 14400
        COMMAND ${library} --points 1e6)
endif()
