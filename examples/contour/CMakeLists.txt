cmake_minimum_required(VERSION 3.20)
project(contour LANGUAGES C)

find_package(KDSL 0.1 REQUIRED)

add_executable(contour main.c)
target_link_libraries(contour PRIVATE KDSL::kdsl)
