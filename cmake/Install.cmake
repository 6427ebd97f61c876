# What `cmake --install` and the Debian package hold. No installed file names the prefix, so the
# whole tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(generated ${PROJECT_BINARY_DIR}/package)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mrc)
set(data_folder ${CMAKE_INSTALL_DATADIR}/mrc)
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/mrc-nic)

# Programs, libraries and headers.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
  OUTPUT_VARIABLE libraries_from_programs)
if(TARGET mrcctl)
  set_target_properties(mrcctl PROPERTIES INSTALL_RPATH $ORIGIN/${libraries_from_programs})
endif()
install(TARGETS ${MRC_PUBLIC_TARGETS} EXPORT mrc INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES $<TARGET_FILE_DIR:mrc_api>/libmrc.so TYPE LIB)
# In a folder of their own, so that they take libibverbs' place only under `mrcsim exec`.
set(verbs_folder ${CMAKE_INSTALL_LIBDIR}/mrc-verbs)
install(TARGETS mrc_sysfs LIBRARY DESTINATION ${verbs_folder})
install(FILES $<TARGET_FILE_DIR:mrc_sysfs>/libibverbs.so $<TARGET_FILE_DIR:mrc_sysfs>/libibverbs.so.1
  DESTINATION ${verbs_folder})
if(MRC_SIMULATOR)
  get_property(models GLOBAL PROPERTY MRC_MODEL_MODULES)
  install(TARGETS ${models} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/mrc-models)
endif()
install(DIRECTORY driver/include/ TYPE INCLUDE PATTERN layout EXCLUDE)
install(DIRECTORY abi/include/ TYPE INCLUDE)
if(TARGET mrc_systemc)
  install(DIRECTORY sim/systemc/include/ TYPE INCLUDE)
endif()

# The CMake package and the pkg-config file.
install(EXPORT mrc NAMESPACE mrc:: FILE mrc-targets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(${generated}/mrc-config-version.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES cmake/mrc-config.cmake ${generated}/mrc-config-version.cmake
  DESTINATION ${cmake_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
  OUTPUT_VARIABLE headers_from_libraries)
configure_file(cmake/mrc.pc.in ${generated}/mrc.pc @ONLY)
install(FILES ${generated}/mrc.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The RTL, with the register descriptions inside its folder.
mrc_read_file_lists(rtl_files mrc_nic.f system/files.f card/files.f)
list(FILTER rtl_files EXCLUDE REGEX "/abi/[^/]*$")
set(card_files mrc_card.f system/files.f system/picorv32.vlt card/files.f)
list(TRANSFORM card_files PREPEND ${PROJECT_SOURCE_DIR}/rtl/)
foreach(file IN LISTS rtl_files card_files)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  cmake_path(GET file PARENT_PATH folder)
  install(FILES ${file} DESTINATION ${data_folder}/${folder})
endforeach()
file(READ rtl/mrc_nic.f file_list)
string(REPLACE ../abi/ regs/ file_list ${file_list})
file(CONFIGURE OUTPUT ${generated}/mrc_nic.f CONTENT ${file_list})
install(FILES ${generated}/mrc_nic.f DESTINATION ${data_folder}/rtl)
install(DIRECTORY rtl/lib DESTINATION ${data_folder}/rtl FILES_MATCHING REGEX "\.svh$")
install(FILES ${PROJECT_BINARY_DIR}/firmware/mrc_card_firmware.hex
  DESTINATION ${data_folder}/rtl/card OPTIONAL)
# As bare lines of Parameter=number, which any tool can take.
foreach(profile IN LISTS MRC_PROFILES)
  list(JOIN MRC_PROFILE_${profile} "\n" lines)
  file(CONFIGURE OUTPUT ${generated}/${profile}.params CONTENT "${lines}\n")
  install(FILES ${generated}/${profile}.params DESTINATION ${data_folder}/rtl/profiles)
endforeach()
install(DIRECTORY abi/ DESTINATION ${data_folder}/rtl/regs
  FILES_MATCHING REGEX "\.(rdl|sv|core)$" PATTERN include EXCLUDE)

# The FuseSoC core, with the cores that its targets use. FuseSoC is to skip copies in a build tree.
install(FILES rtl/mrc_nic.core rtl/mrc_card.core DESTINATION ${data_folder}/rtl)
install(DIRECTORY constraints/xilinx tests/rtl/loopback DESTINATION ${data_folder}/rtl)
file(TOUCH ${PROJECT_BINARY_DIR}/FUSESOC_IGNORE)

install(DIRECTORY examples DESTINATION ${data_folder} PATTERN CMakeLists.txt EXCLUDE)
install(FILES sim/wireshark/mrc.lua DESTINATION ${data_folder}/wireshark)
install(DIRECTORY docs/ DESTINATION ${doc_folder})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME mrc-nic)
set(CPACK_PACKAGE_CONTACT "The MRC NIC's maintainers")
set(CPACK_PACKAGE_DESCRIPTION
  "The driver, the OCP API library, the cycle-accurate simulator and the RTL.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# dpkg-shlibdeps finds what the binaries need. The headers and the static driver need the others.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libibverbs-dev")
if(TARGET mrc_systemc)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libsystemc-dev)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ibverbs-utils, perftest, verilator")
include(CPack)
