# By itself, this builds the op as a Python module of its own. docs/building.md has both ways.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    cmake_minimum_required(VERSION 3.18)
    project(ttnn_row_op LANGUAGES CXX)
    include(sources.cmake)
    include(standalone/module.cmake)
    return()
endif()

include(sources.cmake)

set(target ttnn_op_experimental_tilerow_row_op)
add_library(${target} ${LIB_TYPE})
add_library(TTNN::Ops::Experimental::Tilerow::RowOp ALIAS ${target})
tt_reuse_precompile_headers(${target} TTNN::PCHFull)
TT_ENABLE_UNITY_BUILD(${target})
target_include_directories(${target} PRIVATE ${FixmeOpIncDirs})
target_link_libraries(${target} PUBLIC TTNN::Core PRIVATE TT::Metalium)

target_sources(${target} PRIVATE ${TTNN_OP_EXPERIMENTAL_ROW_OP_SRCS})
if(TARGET ttnn)
    target_sources(ttnn PRIVATE ${TTNN_OP_EXPERIMENTAL_ROW_OP_NANOBIND_SRCS})
endif()

set(headers ${TTNN_OP_EXPERIMENTAL_ROW_OP_API_HEADERS})
target_sources(${target} PUBLIC FILE_SET api TYPE HEADERS BASE_DIRS ${FixmeOpAPIDir} FILES ${headers})
set_property(TARGET ${target} PROPERTY INTERFACE_HEADER_SETS_TO_VERIFY api)

# Kernels are compiled on the user's machine, so they are installed as sources.
file(GLOB_RECURSE kernels device/kernels/*)
target_sources(${target} PUBLIC FILE_SET kernels TYPE HEADERS BASE_DIRS ${CMAKE_CURRENT_SOURCE_DIR} FILES ${kernels})
set(folder ${CMAKE_INSTALL_LIBEXECDIR}/tt-metalium/ttnn/cpp/ttnn/operations/experimental/tilerow/row_op)
install(TARGETS ${target} FILE_SET api COMPONENT ttnn-dev FILE_SET kernels DESTINATION ${folder} COMPONENT ttnn-runtime)
install(TARGETS ${target} LIBRARY COMPONENT tar)
