if(NOT TARGET kdsl_runner)
    return()
endif()

function(add_random_test name first count)
    kdsl_add_device_test(${name} ${ARGN}
        COMMAND ${KDSL_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py --first ${first} --count ${count}
        --folder ${PROJECT_BINARY_DIR}/random $<TARGET_FILE:kdsl_runner>)
endfunction()

file(GLOB regressions CONFIGURE_DEPENDS ../language/regressions/*.kdsl)
kdsl_add_source_tests(language.regressions ${regressions})

add_random_test(random 0 8)
add_random_test(random_sweep 1000 400 LABELS long TIMEOUT 3600)
