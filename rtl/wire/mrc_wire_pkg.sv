// The transport headers of OCP MRC 1.0 as they stand on the wire: a struct's first member is sent
// first, most significant bit first.
package mrc_wire_pkg;
  typedef logic [23:0] psn_t;
  typedef logic [15:0] msn_t;
  typedef logic [15:0] timestamp_t;  // Ticks of 128 ns.
  typedef logic [127:0] ip_t;  // IPv4 addresses take the mapped form, ::ffff:a.b.c.d.
  typedef logic [47:0] mac_t;
  typedef logic [5:0] dscp_t;

  typedef enum logic [23:0] {EndpointQpn = 24'd2} special_qpn_e;  // Section 7.3.

  // Table 6-2.
  typedef enum logic [7:0] {
    OpWriteFirst       = 8'hC6,
    OpWriteMiddle      = 8'hC7,
    OpWriteLast        = 8'hC8,
    OpWriteLastImm     = 8'hC9,
    OpWriteOnly        = 8'hCA,
    OpWriteOnlyImm     = 8'hCB,
    OpAck              = 8'hD1,
    OpEndpointRequest  = 8'hD8,
    OpEndpointResponse = 8'hD9,
    OpSack             = 8'hDC,
    OpNack             = 8'hDD,
    OpProbe            = 8'hDE
  } opcode_e;

  // Section 6.4.
  typedef enum logic [7:0] {
    SyndromeAck            = 8'h1F,
    SyndromeInvalidRequest = 8'h61,
    SyndromeAccessError    = 8'h62,
    SyndromeOperationError = 8'h63
  } syndrome_e;

  // Table 7-3.
  typedef enum logic [7:0] {
    NackTrimmed         = 8'h01,
    NackTrimmedLastHop  = 8'h02,
    NackNoBitmap        = 8'h06,
    NackNoPacketBuffer  = 8'h07,
    NackNoResource      = 8'h0A,
    NackBeyondWindow    = 8'h0B,
    NackUnexpectedEvent = 8'h19
  } nack_reason_e;

  // A SACK's `m`.
  typedef enum logic [1:0] {
    MarkNone      = 2'd0,
    MarkCongested = 2'd1,
    MarkBadPath   = 2'd2
  } mark_e;

  // Tables 6-3 and 7-11.
  typedef struct packed {
    logic [7:0]  opcode;
    logic        se;
    logic        migreq;
    logic [1:0]  pad;
    logic [3:0]  tver;
    logic [15:0] pkey;
    logic [7:0]  var_res;
    logic [23:0] dqp;
    logic        ar;
    logic        reserved0;
    logic        rtx;
    logic        ts;
    logic [3:0]  reserved1;
    psn_t        psn;
  } bth_t;

  // Table 6-7. Probes and endpoint requests end with the same four bytes.
  typedef struct packed {
    timestamp_t  tx_timestamp;
    logic        tsr;
    logic [10:0] reserved;
    logic [3:0]  ftype;
  } tseth_t;

  // The 36 bytes after the BTH, which the longest body fills. Each struct below is one view of
  // them.
  typedef logic [287:0] body_t;

  // METH, TSETH, RETH and ImmDt at fixed places, whether or not the optional ones are on the wire.
  typedef struct packed {
    msn_t        rqmsn;
    msn_t        msn;
    tseth_t      tseth;
    logic [63:0] va;
    logic [31:0] rkey;
    logic [31:0] dmalen;
    logic [31:0] immediate;
    logic [63:0] beyond;
  } write_body_t;

  // AETH.
  typedef struct packed {
    logic [7:0]   syndrome;
    logic [23:0]  msn;
    logic [255:0] beyond;
  } ack_body_t;

  // SETH and CC_STATE, Tables 7-12 to 7-15.
  typedef struct packed {
    logic [8:0]  reserved0;
    logic [1:0]  m;
    logic [2:0]  reserved1;
    logic        pr;
    logic        reserved2;
    logic [15:0] ack_psn_offset;
    logic [31:0] entropy;
    logic [15:0] spdcid;
    logic [15:0] dpdcid;
    logic [7:0]  reserved3;
    psn_t        cack_psn;
    logic [3:0]  cc_type;
    logic [3:0]  cc_fl;
    logic [7:0]  mpr;
    logic [15:0] sack_offset;
    logic [63:0] bitmap;
    timestamp_t  tx_timestamp;
    logic        reserved4;
    logic [14:0] ooo_count;
    logic        restore_cwnd;
    logic [6:0]  rcv_cwnd_pen;
    logic [23:0] rcvd_bytes;
  } sack_body_t;

  // NETH, Tables 7-16 and 7-17.
  typedef struct packed {
    logic [15:0]  reserved0;
    logic [7:0]   reason;
    logic [7:0]   vendor_info;
    logic [31:0]  entropy;
    logic [15:0]  spdcid;
    logic [15:0]  dpdcid;
    logic [7:0]   reserved1;
    psn_t         nack_psn;
    logic [3:0]   cc_type;
    logic [3:0]   cc_fl;
    logic [7:0]   reserved2;
    timestamp_t   tx_timestamp;
    logic [127:0] beyond;
  } nack_body_t;

  // PETH, Tables 7-18 and 7-19.
  typedef struct packed {
    logic [23:0]  reserved0;
    logic [7:0]   vendor_info;
    logic [15:0]  probe_id;
    logic [15:0]  reserved1;
    logic [15:0]  spdcid;
    logic [15:0]  dpdcid;
    tseth_t       tseth;
    logic [159:0] beyond;
  } probe_body_t;

  // ERTH, Tables 7-20 and 7-21.
  typedef struct packed {
    logic [13:0]  reserved0;
    logic [1:0]   op;
    logic [15:0]  reserved1;
    logic [31:0]  port_status_mask;
    logic [31:0]  reserved2;
    tseth_t       tseth;
    logic [159:0] beyond;
  } endpoint_request_body_t;

  // EETH, Tables 7-22 and 7-23.
  typedef struct packed {
    logic [11:0]  reserved0;
    logic [1:0]   op;
    logic [209:0] reserved1;
    timestamp_t   tx_timestamp;
    logic [47:0]  reserved2;
  } endpoint_response_body_t;

  function automatic logic is_write(logic [7:0] opcode);
    return opcode inside {OpWriteFirst, OpWriteMiddle, OpWriteLast, OpWriteLastImm, OpWriteOnly,
                          OpWriteOnlyImm};
  endfunction

  function automatic logic has_immediate(logic [7:0] opcode);
    return opcode inside {OpWriteLastImm, OpWriteOnlyImm};
  endfunction

  // What the responder acts on: any MRC opcode but the replies and the endpoint operations.
  function automatic logic is_request(logic [7:0] opcode);
    return !(opcode inside {OpAck, OpSack, OpNack, OpEndpointRequest, OpEndpointResponse});
  endfunction

  // The top bit is full membership of the partition, and a full member talks to a limited one.
  function automatic logic same_partition(logic [15:0] a, logic [15:0] b);
    return 15'(a ^ b) == '0;
  endfunction

  // PSNs wrap, so compare their distance and never the PSNs themselves.
  function automatic logic psn_before(psn_t a, psn_t b);
    return 1'((a - b) >> ($bits(psn_t) - 1));
  endfunction

  function automatic logic msn_before(msn_t a, msn_t b);
    return 1'((a - b) >> ($bits(msn_t) - 1));
  endfunction
endpackage
