# Builds the C library with cargo, and the Fortran module if there is a compiler, and installs them.
cmake_minimum_required(VERSION 3.20)
file(STRINGS ${CMAKE_CURRENT_SOURCE_DIR}/../Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version}")
project(basisjit VERSION ${version} LANGUAGES C)

include(CheckLanguage)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo HINTS $ENV{HOME}/.cargo/bin REQUIRED)
set(target_dir ${CMAKE_CURRENT_BINARY_DIR}/target)
if(DEFINED ENV{CARGO_TARGET_DIR})
  get_filename_component(target_dir $ENV{CARGO_TARGET_DIR} ABSOLUTE)
endif()
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(profile dev)
  set(built ${target_dir}/debug/libbasisjit_c)
else()
  set(profile release)
  set(built ${target_dir}/release/libbasisjit_c)
endif()
add_custom_target(basisjit_cargo ALL
  COMMAND ${CARGO} build --locked --package basisjit-c --profile ${profile} --target-dir ${target_dir}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} USES_TERMINAL VERBATIM)

# c/build.rs gives the library this name.
set(soname libbasisjit.so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
file(CREATE_LINK ${soname} ${CMAKE_CURRENT_BINARY_DIR}/libbasisjit.so SYMBOLIC)
install(PROGRAMS ${built}.so DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME ${soname})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libbasisjit.so DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(FILES ${built}.a DESTINATION ${CMAKE_INSTALL_LIBDIR} RENAME libbasisjit.a)
# A module file serves only the compiler that has made it, so the source is there for any other.
install(FILES c/include/basisjit.h fortran/basisjit_c.f90 fortran/basisjit.f90 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

set(packages basisjit)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_library(basisjit_fortran STATIC fortran/basisjit_c.f90 fortran/basisjit.f90)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
  set_target_properties(basisjit_fortran PROPERTIES POSITION_INDEPENDENT_CODE ON Fortran_MODULE_DIRECTORY ${modules})
  install(TARGETS basisjit_fortran)
  install(DIRECTORY ${modules}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/basisjit FILES_MATCHING PATTERN *.mod)
  list(APPEND packages basisjit-fortran)
endif()

# These files find the others from their own place, so the installed tree can be moved.
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(package ${packages})
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/basisjit)
configure_package_config_file(cmake/basisjit-config.cmake.in basisjit-config.cmake
  INSTALL_DESTINATION ${config_dir} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(basisjit-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/basisjit-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/basisjit-config-version.cmake
  DESTINATION ${config_dir})
