/* Calls of this library that the OCP API lacks. They return 0, or -1 with errno. */
#ifndef MRC_EXT_H
#define MRC_EXT_H

#include "mrc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The fabric's clock, which is the same on every host. It stands still while the fabric idles.
 * It fails with EOPNOTSUPP if the NIC is not simulated. */
int mrc_ext_simulated_time(struct ibv_context* verbs, uint64_t* nanoseconds);

/* A descriptor that is readable while mrc_get_async_event would not block. */
int mrc_ext_get_async_fd(struct mrc_context* context, int* fd);

#ifdef __cplusplus
}
#endif

#endif
