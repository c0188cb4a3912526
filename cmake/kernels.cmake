# Builds the built-in ops' kernels for each instruction set, and writes the table through which
# src/cpu/run/isa.c finds them. Users' kernels get the same flags at run time.

set(kernel_flags -std=c11 -O2 -ffp-contract=off -fno-math-errno -fno-stack-protector)
set(variants f32 bf16 bf16_f32 f16 f16_f32 f64 f64_widened) # in the order of `enum variant`
set(jump_padding "")
set(kernel_objects "")
set(copy_objects "")
set(declarations "")
set(entries_with_kernels "")
set(entries_without_kernels "")

foreach(part functions ${variants})
  add_custom_command(
    OUTPUT builtin_${part}.c
    COMMAND tilerow_generator ${part} builtin_${part}.c
    DEPENDS tilerow_generator
    VERBATIM)
  list(APPEND generated_sources "${CMAKE_CURRENT_BINARY_DIR}/builtin_${part}.c")
endforeach()
add_custom_target(tilerow_generated DEPENDS ${generated_sources})

macro(add_kernel_object objects name source definition)
  add_library(${name} OBJECT "${source}")
  add_dependencies(${name} tilerow_generated)
  target_link_libraries(${name} PRIVATE tilerow_internal)
  target_compile_definitions(${name} PRIVATE ${definition})
  target_compile_options(${name} PRIVATE ${kernel_flags} ${arg_FLAGS} ${jump_padding}
                         ${TILEROW_KERNEL_FLAGS})
  list(APPEND ${objects} $<TARGET_OBJECTS:${name}>)
endmacro()

# With ONLY, just those variants are built, and the rest come from the set that this one extends.
macro(add_isa isa)
  cmake_parse_arguments(arg "" "" "FLAGS;ONLY" ${ARGN})
  set(tables "")
  foreach(variant IN LISTS variants)
    if((arg_ONLY AND NOT variant IN_LIST arg_ONLY)
       OR NOT (TILEROW_AHEAD_OF_TIME STREQUAL all OR "${isa}" IN_LIST TILEROW_AHEAD_OF_TIME))
      list(APPEND tables NULL)
      continue()
    endif()
    set(table kernels_${isa}_${variant})
    add_kernel_object(kernel_objects tilerow_${table} "${CMAKE_CURRENT_BINARY_DIR}/builtin_${variant}.c"
                      BUILTIN_KERNELS=${table})
    string(APPEND declarations "extern const struct kernel ${table}[];\n")
    list(APPEND tables ${table})
  endforeach()
  set(copy NULL)
  if(NOT arg_ONLY)
    set(copy copy_panel_${isa})
    add_kernel_object(copy_objects tilerow_${copy} cpu/run/copy.c COPY_PANEL=${copy})
    string(APPEND declarations "copy_function ${copy};\n")
  endif()
  string(TOUPPER ${isa} constant)
  string(JOIN " " flags ${kernel_flags} ${arg_FLAGS})
  list(JOIN tables ", " tables)
  set(entry "    [TILEROW_ISA_${constant}] = {\"${flags}\", ${copy}")
  string(APPEND entries_with_kernels "${entry}, {${tables}}},\n")
  string(APPEND entries_without_kernels "${entry}, {NULL}},\n")
endmacro()

add_isa(portable FLAGS -DTILEROW_KERNEL_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  # src/host/compiler.c has the reason, and finds the spelling for users' kernels by itself.
  set(jump_padding -mbranches-within-32B-boundaries)
  if(NOT CMAKE_C_COMPILER_ID MATCHES Clang)
    set(jump_padding -Wa,${jump_padding})
  endif()
  check_c_compiler_flag(${jump_padding} TILEROW_HAS_JUMP_PADDING)
  if(NOT TILEROW_HAS_JUMP_PADDING)
    set(jump_padding "")
  endif()
  set(avx2_flags -mavx2 -mfma -mf16c -mtune=skylake)
  set(avx512_flags -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c -mbmi2 -mtune=skylake)
  add_isa(avx2 FLAGS -DTILEROW_KERNEL_AVX2 ${avx2_flags})
  add_isa(avx512 FLAGS ${avx512_flags})
  check_c_compiler_flag(-mavx512bf16 TILEROW_HAS_AVX512_BF16)
  if(TILEROW_HAS_AVX512_BF16)
    add_isa(avx512_bf16 FLAGS ${avx512_flags} -mavx512bf16 ONLY bf16 bf16_f32)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_isa(neon)
endif()

foreach(table with_kernels without_kernels)
  set(isas_${table} "${CMAKE_CURRENT_BINARY_DIR}/isas_${table}.c")
  file(CONFIGURE OUTPUT "${isas_${table}}" @ONLY CONTENT "#include \"cpu/run/isa.h\"

${declarations}
const struct built_isa built_isas[ISA_COUNT] = {
${entries_${table}}};
")
endforeach()
