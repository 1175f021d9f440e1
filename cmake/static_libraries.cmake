# The static twins of the shared libraries. Each holds one prelinked object whose internal symbols
# are local, so that it too shows a program nothing but kdsl_*.

function(add_static_library name output_name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${output_name}$<CONFIG>.o)
    set(objects ${ARGN})
    list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
    add_custom_command(OUTPUT ${object}
        COMMAND ${CMAKE_LINKER} -r -o ${object} ${objects}
        COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${object}
        DEPENDS ${ARGN} ${objects} COMMAND_EXPAND_LISTS VERBATIM)

    add_library(${output_name}_static STATIC ${object})
    add_library(KDSL::${name} ALIAS ${output_name}_static)
    target_include_directories(${output_name}_static INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    set_target_properties(${output_name}_static PROPERTIES
        EXPORT_NAME ${name} OUTPUT_NAME ${output_name} LINKER_LANGUAGE C)
endfunction()

add_static_library(runtime_static kdsl_runtime kdsl_runtime_objects)
target_link_libraries(kdsl_runtime_static INTERFACE pthread ${CMAKE_DL_LIBS})

add_static_library(kdsl_static kdsl kdsl_jit_objects kdsl_translator)
target_link_libraries(kdsl_static INTERFACE kdsl_runtime_static utf8proc m)

add_static_library(fft_static kdsl_fft kdsl_fft_objects)
target_link_libraries(kdsl_fft_static INTERFACE kdsl_static)
