/* Versions of the controller's interface, mrc_ctl.h. */
#ifndef MRC_CTL_API_VER_H
#define MRC_CTL_API_VER_H

#include "mrc_api_ver.h"

#define MRC_CTL_API_VER(major, minor, sub) MRC_API_VER(major, minor, sub)
#define MRC_CTL_API_VER_LATEST MRC_API_VER_LATEST
#define MRC_CTL_API_CURRENT_VERSION MRC_CTL_API_VER(1, 0, 1)
#define MRC_CTL_API_LAST_SUPPORTED_VERSION MRC_CTL_API_VER(0, 0, 0)

#define MRC_CTL_VENDOR_API_VER(major, minor, sub) MRC_API_VER(major, minor, sub)
#define MRC_CTL_VENDOR_API_VER_LATEST MRC_API_VER_LATEST
#define MRC_CTL_VENDOR_API_CURRENT_VERSION MRC_CTL_VENDOR_API_VER(1, 0, 0)
#define MRC_CTL_VENDOR_API_LAST_SUPPORTED_VERSION MRC_CTL_VENDOR_API_VER(0, 0, 0)

/* The library learns the version from mrc_create_context, so by default the two go together. */
#ifndef MRC_CTL_API_VER_USED
#define MRC_CTL_API_VER_USED MRC_API_VER_USED
#endif
#ifndef MRC_CTL_VENDOR_API_VER_USED
#define MRC_CTL_VENDOR_API_VER_USED MRC_CTL_VENDOR_API_CURRENT_VERSION
#endif

#endif
