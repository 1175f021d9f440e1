# The syntax files, in Vim and in a TextMate engine. A sanitized library cannot be loaded by Python.
if(KDSL_SANITIZE OR NOT KDSL_INSTALL)
    return()
endif()

set(settings env LIBKDSL=$<TARGET_FILE:kdsl> VSIX=${PROJECT_BINARY_DIR}/kdsl.vsix
    VERSION=${PROJECT_VERSION} PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME editors.vim COMMAND ${settings} ${KDSL_PYTHON} -m unittest test_vim)

# Debian has no TextMate engine, so .ci/run installs one from PyPI.
set(python ${PROJECT_SOURCE_DIR}/.venv/bin/python)
execute_process(COMMAND ${python} -c "import babi" RESULT_VARIABLE is_missing ERROR_QUIET)
add_test(NAME editors.vscode COMMAND ${settings} ${python} -m unittest test_vscode)
if(NOT is_missing EQUAL 0)
    set_tests_properties(editors.vscode PROPERTIES DISABLED TRUE)
endif()
