# Drops, for tilerow's own folders, the flags of a parent project or a packager that would break it.
# Fast math undoes the compensated sums and the tests for NaN. Link-time optimisation leaves objects
# whose inner names cannot be made local in the static library.

set(harmful "-(ffast-math|funsafe-math-optimizations|ffinite-math-only|fassociative-math")
string(APPEND harmful "|freciprocal-math|fno-signed-zeros|flto(=[a-z0-9]+)?)")

function(without_harmful_flags variable)
  string(REPLACE -Ofast -O3 flags "${${variable}}")
  string(REGEX REPLACE "${harmful}([ ;>]|$)" "\\3" flags "${flags}")
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

without_harmful_flags(CMAKE_C_FLAGS)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER "${configuration}" configuration)
  without_harmful_flags(CMAKE_C_FLAGS_${configuration})
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_${configuration} OFF)
endforeach()
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  without_harmful_flags(options)
  set_property(DIRECTORY PROPERTY ${property} ${options})
endforeach()
