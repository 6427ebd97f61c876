// What vendors' libraries need of libibverbs in order to load. They register themselves and log,
// which does nothing here, and call the rest only for devices of their own, which are never listed.
#include <cerrno>

#define MRC_PROVIDER_CALL(Result, name, answer) \
  Result provider_##name() __asm__(#name);      \
  Result provider_##name() { return answer; }

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#include "provider_calls.inc"

MRC_PROVIDER_CALL(void*, _verbs_init_and_alloc_context, nullptr)
MRC_PROVIDER_CALL(void*, ibv_dmabuf_heap_alloc, nullptr)
MRC_PROVIDER_CALL(void*, ibv_dmabuf_heap_cc_shared_init, nullptr)
MRC_PROVIDER_CALL(int, ibv_read_ibdev_sysfs_file, -1)
MRC_PROVIDER_CALL(const char*, ibv_wr_opcode_str, "unknown")
MRC_PROVIDER_CALL(void*, verbs_open_device, nullptr)
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

bool verbs_allow_disassociate_destroy = false;
