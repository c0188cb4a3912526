# Embeds files in the library as a list of `struct embedded_file`.
#
#     embed_files(<variable> SYMBOL <name> BASE <folder> [WITHOUT_EXTENSIONS] FILES <file>...)
#
# sets <variable> to a generated C file. Each file is named by its path below BASE.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(embed_files variable)
    cmake_parse_arguments(PARSE_ARGV 1 arg WITHOUT_EXTENSIONS "SYMBOL;BASE" FILES)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${arg_SYMBOL}.c")
    list(JOIN arg_FILES "|" files)
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DSYMBOL=${arg_SYMBOL}" "-DBASE=${arg_BASE}"
              "-DWITHOUT_EXTENSIONS=${arg_WITHOUT_EXTENSIONS}" "-DFILES=${files}"
              -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      DEPENDS ${arg_FILES} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
      VERBATIM)
    set(${variable} "${output}" PARENT_SCOPE)
  endfunction()
  return()
endif()

string(REPLACE "|" ";" files "${FILES}")
set(arrays "")
set(entries "")
set(index 0)
foreach(file IN LISTS files)
  file(RELATIVE_PATH name "${BASE}" "${file}")
  if(WITHOUT_EXTENSIONS)
    string(REGEX REPLACE "\\.[^.]*$" "" name "${name}")
  endif()
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "static const unsigned char text${index}[] = {${bytes}0};\n")
  string(APPEND entries "    {\"${name}\", (const char *)text${index}},\n")
  math(EXPR index "${index} + 1")
endforeach()
file(WRITE "${OUTPUT}"
     "#include \"base/embedded.h\"\n\n${arrays}\n"
     "const struct embedded_file ${SYMBOL}[] = {\n${entries}    {NULL, NULL}};\n")
