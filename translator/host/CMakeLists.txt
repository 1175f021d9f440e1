pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

add_library(kdsl_host STATIC constants.c header.c launchers.c manifest.c spelling.c)
target_include_directories(kdsl_host PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(kdsl_host PRIVATE PkgConfig::jansson)
