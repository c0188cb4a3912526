# For CMAKE_PROJECT_INCLUDE: leaves out the vector instruction sets, which take most of a build's
# time and share all their dealings with threads with the portable one.
set(CMAKE_SYSTEM_PROCESSOR portable)
