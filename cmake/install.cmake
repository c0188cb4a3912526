# What `cmake --install` copies. No installed file names the prefix, so the tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(FILES "${PROJECT_SOURCE_DIR}/include/tilerow.h" TYPE INCLUDE)
install(TARGETS tilerow tilerow_static EXPORT tilerow
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS tilerow_command)

# They are made in a folder of their own, where find_package cannot take them for an installation.
set(made "${PROJECT_BINARY_DIR}/to_install")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/tilerow")
write_basic_package_version_file("${made}/tilerow-config-version.cmake"
                                 COMPATIBILITY SameMajorVersion)
install(EXPORT tilerow NAMESPACE tilerow:: FILE tilerow-targets.cmake DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_LIST_DIR}/tilerow-config.cmake" "${made}/tilerow-config-version.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH libdir_to_includedir
     "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flag)
configure_file("${CMAKE_CURRENT_LIST_DIR}/tilerow.pc.in" "${made}/tilerow.pc" @ONLY)
install(FILES "${made}/tilerow.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
