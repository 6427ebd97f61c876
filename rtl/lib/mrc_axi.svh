// A bus is two structs: the request, which its master drives, and the response, which its slave
// drives. These macros declare them, and their parts, for given widths. The optional signals are
// left out, so their defaults hold.
`ifndef MRC_AXI_SVH
`define MRC_AXI_SVH

// The read channels of AXI4: <bus>_read_request_t and <bus>_read_response_t.
`define MRC_AXI_READ_TYPES(bus, addr_width, bytes) \
  typedef struct packed { \
    logic [(addr_width)-1:0] addr; \
    logic [7:0]              len; \
  } bus``_ar_t; \
  typedef struct packed { \
    logic                 last; \
    logic [1:0]           resp; \
    logic [8*(bytes)-1:0] data; \
  } bus``_r_t; \
  typedef struct packed { \
    logic      ar_valid; \
    logic      r_ready; \
    bus``_ar_t ar; \
  } bus``_read_request_t; \
  typedef struct packed { \
    logic     ar_ready; \
    logic     r_valid; \
    bus``_r_t r; \
  } bus``_read_response_t;

// The write channels of AXI4: <bus>_write_request_t and <bus>_write_response_t.
`define MRC_AXI_WRITE_TYPES(bus, addr_width, bytes) \
  typedef struct packed { \
    logic [(addr_width)-1:0] addr; \
    logic [7:0]              len; \
  } bus``_aw_t; \
  typedef struct packed { \
    logic                 last; \
    logic [(bytes)-1:0]   strb; \
    logic [8*(bytes)-1:0] data; \
  } bus``_w_t; \
  typedef struct packed { \
    logic      aw_valid; \
    logic      w_valid; \
    logic      b_ready; \
    bus``_aw_t aw; \
    bus``_w_t  w; \
  } bus``_write_request_t; \
  typedef struct packed { \
    logic       aw_ready; \
    logic       w_ready; \
    logic       b_valid; \
    logic [1:0] b_resp; \
  } bus``_write_response_t;

// All of AXI4: <bus>_request_t and <bus>_response_t. The data comes last in each, where a
// simulator need not shift it.
`define MRC_AXI_TYPES(bus, addr_width, bytes) \
  `MRC_AXI_READ_TYPES(bus, addr_width, bytes) \
  `MRC_AXI_WRITE_TYPES(bus, addr_width, bytes) \
  typedef struct packed { \
    bus``_read_request_t  read; \
    bus``_write_request_t write; \
  } bus``_request_t; \
  typedef struct packed { \
    bus``_write_response_t write; \
    bus``_read_response_t  read; \
  } bus``_response_t;

// AXI4-Lite of whole words: <bus>_request_t and <bus>_response_t.
`define MRC_AXIL_TYPES(bus, addr_width) \
  typedef struct packed { \
    logic                    aw_valid; \
    logic                    w_valid; \
    logic                    b_ready; \
    logic                    ar_valid; \
    logic                    r_ready; \
    logic [(addr_width)-1:0] aw_addr; \
    logic [(addr_width)-1:0] ar_addr; \
    logic [31:0]             w_data; \
  } bus``_request_t; \
  typedef struct packed { \
    logic        aw_ready; \
    logic        w_ready; \
    logic        b_valid; \
    logic        ar_ready; \
    logic        r_valid; \
    logic [1:0]  b_resp; \
    logic [1:0]  r_resp; \
    logic [31:0] r_data; \
  } bus``_response_t;

`endif
