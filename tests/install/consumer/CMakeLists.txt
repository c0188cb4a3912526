# A stranger's project, in the one language LANGUAGE. It takes tilerow from the folder
# TILEROW_SOURCE if that is given, and else from an installation.
cmake_minimum_required(VERSION 3.18)
project(consumer LANGUAGES ${LANGUAGE})

if(TILEROW_SOURCE)
  # Neither may reach tilerow's own code.
  add_compile_options(-ffast-math)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)

  include(FetchContent)
  # Built in its own build/, tilerow has the paths that ccache has seen before.
  FetchContent_Declare(tilerow SOURCE_DIR "${TILEROW_SOURCE}" BINARY_DIR "${TILEROW_SOURCE}/build")
  FetchContent_MakeAvailable(tilerow)
else()
  find_package(tilerow ${WANTED_VERSION} REQUIRED)
endif()

set(source_C program.c)
set(source_CXX program.cpp)
add_executable(with_shared ${source_${LANGUAGE}})
target_link_libraries(with_shared PRIVATE tilerow::tilerow)
add_executable(with_static ${source_${LANGUAGE}})
target_link_libraries(with_static PRIVATE tilerow::tilerow_static)
