/* Versions of the application interface, mrc.h. */
#ifndef MRC_API_VER_H
#define MRC_API_VER_H

#define MRC_API_VER(major, minor, sub) ((major) << 24 | (minor) << 16 | (sub))
#define MRC_API_VER_LATEST 0xFFFFFFFFU
#define MRC_API_CURRENT_VERSION MRC_API_VER(1, 0, 1)
#define MRC_API_LAST_SUPPORTED_VERSION MRC_API_VER(0, 0, 0)

/* These number the meaning of the `vendor_cfg` bytes. */
#define MRC_VENDOR_API_VER(major, minor, sub) MRC_API_VER(major, minor, sub)
#define MRC_VENDOR_API_VER_LATEST MRC_API_VER_LATEST
#define MRC_VENDOR_API_CURRENT_VERSION MRC_VENDOR_API_VER(1, 0, 0)
#define MRC_VENDOR_API_LAST_SUPPORTED_VERSION MRC_VENDOR_API_VER(0, 0, 0)

/* A program written for an older version defines these, and passes them to mrc_create_context. */
#ifndef MRC_API_VER_USED
#define MRC_API_VER_USED MRC_API_CURRENT_VERSION
#endif
#ifndef MRC_VENDOR_API_VER_USED
#define MRC_VENDOR_API_VER_USED MRC_VENDOR_API_CURRENT_VERSION
#endif

#endif
