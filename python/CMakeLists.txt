# The extension. A wheel takes it from here; otherwise the package is laid out under python/ in the
# build folder, with links to its source files, for use through PYTHONPATH.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

file(GLOB extension_sources CONFIGURE_DEPENDS extension/*.c)
add_library(tilerow_python MODULE ${extension_sources} ${tilerow_objects})
target_include_directories(tilerow_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS} ${Python_NumPy_INCLUDE_DIRS})
target_link_libraries(tilerow_python PRIVATE tilerow_internal m Threads::Threads ${CMAKE_DL_LIBS})
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/extension/exports.map")
target_link_options(tilerow_python PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(tilerow_python PROPERTIES
  LINK_DEPENDS "${exports}"
  OUTPUT_NAME _core PREFIX "" SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tilerow")
add_dependencies(tilerow_python tilerow)

if(SKBUILD)
  install(TARGETS tilerow_python DESTINATION tilerow COMPONENT python)
  install(TARGETS tilerow_command DESTINATION "${SKBUILD_SCRIPTS_DIR}" COMPONENT python)
  return()
endif()

file(GLOB entries CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" tilerow/*)
list(FILTER entries EXCLUDE REGEX __pycache__)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tilerow")
foreach(entry IN LISTS entries)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${entry}" "${CMAKE_CURRENT_BINARY_DIR}/${entry}" SYMBOLIC)
endforeach()
