include("${PROJECT_SOURCE_DIR}/cmake/embed.cmake")

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)

add_library(tilerow_internal INTERFACE)
target_include_directories(tilerow_internal INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")

# gcc clears a small struct with `rep stos` on x86, whose start-up is a good part of a tiny call.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall TILEROW_HAS_STRINGOP_STRATEGY)
if(TILEROW_HAS_STRINGOP_STRATEGY)
  target_compile_options(tilerow_internal INTERFACE -mstringop-strategy=libcall)
endif()

# The compiler proper, which the generator and the library share.
file(GLOB op_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/ops/*.row")
file(GLOB kernel_headers CONFIGURE_DEPENDS cpu/kernel/*.h cpu/kernel/lanes/*.h base/formats.h)
embed_files(embedded_ops SYMBOL builtin_ops BASE "${PROJECT_SOURCE_DIR}/ops" WITHOUT_EXTENSIONS
            FILES ${op_files})
file(GLOB function_files CONFIGURE_DEPENDS lang/functions/*.row)
embed_files(embedded_functions SYMBOL language_functions BASE "${CMAKE_CURRENT_SOURCE_DIR}/lang/functions"
            WITHOUT_EXTENSIONS FILES ${function_files})
embed_files(embedded_headers SYMBOL cpu_kernel_headers BASE "${CMAKE_CURRENT_SOURCE_DIR}"
            FILES ${kernel_headers})
file(GLOB gpu_headers CONFIGURE_DEPENDS gpu/kernel/*.h)
embed_files(embedded_gpu_headers SYMBOL gpu_kernel_headers BASE "${CMAKE_CURRENT_SOURCE_DIR}"
            FILES ${gpu_headers})
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS tensix/print/files/*.*)
list(FILTER package_files EXCLUDE REGEX "/__pycache__/|/[.]clang-format$")
embed_files(embedded_package SYMBOL ttnn_package_files
            BASE "${CMAKE_CURRENT_SOURCE_DIR}/tensix/print/files" FILES ${package_files})
file(GLOB compiler_sources CONFIGURE_DEPENDS
     base/*.c graph/*.c graph/canonical/*.c lang/*.c derive/*.c numerics/*.c schedule/*.c loops/*.c
     cpu/*.c cpu/emit/*.c cpu/emit/lanes/*.c)
list(FILTER compiler_sources EXCLUDE REGEX "cpu/emit/file[.]c$")
add_library(tilerow_compiler OBJECT ${compiler_sources} "${embedded_ops}" "${embedded_functions}")
target_link_libraries(tilerow_compiler PUBLIC tilerow_internal m)

add_executable(tilerow_generator generator/gradients.c generator/main.c)
target_link_libraries(tilerow_generator PRIVATE tilerow_compiler)

include("${PROJECT_SOURCE_DIR}/cmake/kernels.cmake")

file(GLOB runtime_sources CONFIGURE_DEPENDS
     evaluator/*.c host/*.c call/*.c cpu/run/*.c gpu/*.c gpu/*/*.c tensix/*/*.c api/*.c)
list(FILTER runtime_sources EXCLUDE REGEX "cpu/run/copy[.]c$") # built for each instruction set
add_library(tilerow_runtime OBJECT ${runtime_sources} cpu/emit/file.c
            "${embedded_headers}" "${embedded_gpu_headers}" "${embedded_package}"
            "${CMAKE_CURRENT_BINARY_DIR}/builtin_functions.c")
add_dependencies(tilerow_runtime tilerow_generated)
target_link_libraries(tilerow_runtime PRIVATE tilerow_internal)

set(core_objects $<TARGET_OBJECTS:tilerow_compiler> $<TARGET_OBJECTS:tilerow_runtime> ${copy_objects})

# The library with no kernel ahead of time, which builds in a fraction of the time. It compiles a
# built-in op on first use, as it does a user's.
add_library(tilerow_lazy STATIC EXCLUDE_FROM_ALL ${core_objects} "${isas_without_kernels}")
target_include_directories(tilerow_lazy INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(tilerow_lazy PRIVATE tilerow_internal m Threads::Threads ${CMAKE_DL_LIBS})

add_library(tilerow_isas OBJECT "${isas_with_kernels}")
target_link_libraries(tilerow_isas PRIVATE tilerow_internal)
set(objects ${core_objects} $<TARGET_OBJECTS:tilerow_isas> ${kernel_objects})
set(tilerow_objects ${objects} PARENT_SCOPE)
add_library(tilerow SHARED ${objects})
# The pool's threads outlive any dlclose, so their code has to stay.
target_link_options(tilerow PRIVATE LINKER:-z,nodelete)
set_target_properties(tilerow PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# An archive has no hidden symbols, so its objects are first joined into one whose inner names are
# made local. They then cannot clash with a program's own.
add_custom_command(
  OUTPUT tilerow_joined.o
  COMMAND "${CMAKE_LINKER}" -r ${objects} -o tilerow_joined.o
  COMMAND "${CMAKE_OBJCOPY}" --localize-hidden tilerow_joined.o
  DEPENDS ${objects} tilerow
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tilerow_static STATIC "${CMAKE_CURRENT_BINARY_DIR}/tilerow_joined.o")

foreach(library tilerow tilerow_static)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME tilerow LINKER_LANGUAGE C
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  target_link_libraries(${library} PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
