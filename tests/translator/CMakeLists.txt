# What the source-file tests cannot see from outside the translator.

foreach(name verifier ranges)
    add_executable(test_${name} test_${name}.c)
    target_link_libraries(test_${name} PRIVATE kdsl_translator PkgConfig::cmocka)
    add_test(NAME translator.${name} COMMAND test_${name})
endforeach()
