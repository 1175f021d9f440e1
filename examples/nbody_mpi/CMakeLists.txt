cmake_minimum_required(VERSION 3.20)
project(nbody_mpi LANGUAGES C)

find_package(KDSL 0.1 REQUIRED)
find_package(MPI REQUIRED)
find_package(PNG REQUIRED)

add_executable(nbody_mpi main.c ../nbody/scene.c)
target_link_libraries(nbody_mpi PRIVATE KDSL::kdsl MPI::MPI_C PNG::PNG)
