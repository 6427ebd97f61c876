# Writes exports.map and provider_calls.inc. Vendors' libraries, which perftest and libfabric link,
# load only if libibverbs.so.1 has its private calls and their version. Both change with rdma-core,
# so they are this machine's, with those of the releases up to 65 for a program that brings its own.
execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${MRC_VERBS_LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MRC_VERBS_LIBRARY})
string(REGEX MATCHALL "[A-Za-z0-9_]+@@IBVERBS_PRIVATE_" calls "${symbols}")
list(TRANSFORM calls REPLACE "@.*" "")
list(FILTER calls EXCLUDE REGEX "^IBVERBS_")  # LLVM's nm also lists the version itself.
foreach(command
    alloc_dmah create_comp_cntr create_cq_ex2 destroy_comp_cntr export_dmabuf_fd free_dmah
    inc_comp_cntr inc_err_comp_cntr qp_attach_comp_cntr query_comp_cntr_caps query_port_speed
    read_comp_cntr read_err_comp_cntr reg_mr_ex set_comp_cntr set_err_comp_cntr)
  list(APPEND calls ibv_cmd_${command})
endforeach()
list(APPEND calls ibv_dmabuf_heap_destroy ibv_dmabuf_heap_free)

set(releases "")
foreach(release RANGE 34 65)
  list(APPEND releases ${release})
endforeach()
if(symbols MATCHES "IBVERBS_PRIVATE_([0-9]+)")
  list(APPEND releases ${CMAKE_MATCH_1})
endif()
list(REMOVE_DUPLICATES releases)
set(private_versions "")
foreach(release IN LISTS releases)
  string(APPEND private_versions "IBVERBS_PRIVATE_${release} {};\n")
  list(APPEND calls verbs_register_driver_${release})
endforeach()
configure_file(${CMAKE_CURRENT_LIST_DIR}/exports.map.in exports.map @ONLY)

# These do not return an errno, and are written out.
list(REMOVE_ITEM calls
  _verbs_init_and_alloc_context ibv_dmabuf_heap_alloc ibv_dmabuf_heap_cc_shared_init
  ibv_query_gid_type ibv_read_ibdev_sysfs_file ibv_wr_opcode_str verbs_allow_disassociate_destroy
  verbs_open_device)
list(REMOVE_DUPLICATES calls)
list(TRANSFORM calls REPLACE ".+" "MRC_PROVIDER_CALL(int, \\0, EOPNOTSUPP)\n")
list(JOIN calls "" lines)
file(CONFIGURE OUTPUT provider_calls.inc CONTENT "${lines}")
