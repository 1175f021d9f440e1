# The table that scripts/bench ends with. No test times anything.

add_test(NAME bench.table COMMAND ${KDSL_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_table.py)
