# After kdsl_embed_text(TARGET FILE...), the target's sources get the contents of each file from
#     const char text[] = {
#     #include "FILE.inc"
#     };
function(kdsl_embed_text target)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    foreach(text ${ARGN})
        file(READ ${text} hex HEX)
        string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters ${hex})
        cmake_path(GET text FILENAME file)
        file(CONFIGURE OUTPUT ${file}.inc CONTENT "${characters}0\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${text})
    endforeach()
endfunction()
