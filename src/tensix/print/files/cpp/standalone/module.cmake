# Builds the Python module ttnn_row_op against a checkout of tt-metal that has been built.

set(TT_METAL_HOME "$ENV{TT_METAL_HOME}" CACHE PATH "A checkout of tt-metal that has been built")
if(NOT EXISTS "${TT_METAL_HOME}/ttnn/api/ttnn/device_operation.hpp")
    message(FATAL_ERROR "TT_METAL_HOME must name a checkout of tt-metal, but is '${TT_METAL_HOME}'")
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

# The module has to have the very versions that tt-metal's build has fetched.
set(TT_METAL_PACKAGES "${TT_METAL_HOME}/.cpmcache" CACHE PATH "Where that build keeps its packages")
file(GLOB packages "${TT_METAL_PACKAGES}/*/*")
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
list(TRANSFORM packages APPEND /cmake OUTPUT_VARIABLE package_configs)
find_package(nanobind CONFIG REQUIRED HINTS ${package_configs})

nanobind_add_module(
    ttnn_row_op
    NOMINSIZE
    standalone/module.cpp
    ${TTNN_OP_EXPERIMENTAL_ROW_OP_SRCS}
    ${TTNN_OP_EXPERIMENTAL_ROW_OP_NANOBIND_SRCS}
)
set(target ttnn_row_op)
# Most of the compiler's time goes to TTNN's headers, so it reads them once.
set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(${target} PRIVATE -Wall -Wextra -Werror)
# When it optimizes, g++ 12 sees an overlap in `"text" + std::string(...)`, which TTNN's headers have.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict)
endif()
target_compile_definitions(
    ${target}
    PRIVATE
        FMT_HEADER_ONLY=1
        SPDLOG_FMT_EXTERNAL
        DISABLE_NAMESPACE_STATIC_ASSERT
        TTNN_ROW_OP_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}"
)

set(folders ttnn ttnn/api ttnn/cpp tt_stl tt_metal/api tt_metal/hostdevcommon/api)
list(APPEND folders tt_metal/third_party/umd/device/api tt_metal/third_party/tracy/public)
list(TRANSFORM folders PREPEND "${TT_METAL_HOME}/")
target_include_directories(${target} SYSTEM PRIVATE ${folders})

set(headers fmt/format.h spdlog/spdlog.h nlohmann/json.hpp reflect enchantum/enchantum.hpp tt-logger/tt-logger.hpp)
foreach(header IN LISTS headers)
    string(MAKE_C_IDENTIFIER "folder_of_${header}" folder)
    find_path(${folder} ${header} HINTS ${packages} PATH_SUFFIXES include enchantum/include REQUIRED)
    target_include_directories(${target} SYSTEM PRIVATE "${${folder}}")
endforeach()

foreach(name IN ITEMS _ttnncpp.so tt_metal tt_stl tt-umd)
    string(MAKE_C_IDENTIFIER "library_${name}" library)
    find_library(${library} ${name} HINTS "${TT_METAL_HOME}/build" PATH_SUFFIXES lib lib64 ttnn REQUIRED)
    target_link_libraries(${target} PRIVATE "${${library}}")
endforeach()
