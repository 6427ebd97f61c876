// The first half of the spray scheduler: picks the lane for the next packet, resends first.
//
// A packet goes when any of its planes is almost empty, and to the first plane in its QP's rotation
// that has room. Healthy planes thus carry exactly equal shares, and only one that lags is passed
// over. Combinational.
module mrc_plane_picker import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*; (
  input  plane_mask_t almost_empty_i,
  input  plane_mask_t room_i,

  input  job_t        new_i,
  input  logic        new_valid_i,
  output logic        new_ready_o,

  input  job_t        resend_i,
  input  logic        resend_valid_i,
  output logic        resend_ready_o,

  output job_t        job_o,
  output logic        job_valid_o,
  input  logic        job_ready_i
);
  logic resend_goes, new_goes;

  assign resend_goes = resend_valid_i && (resend_i.planes & almost_empty_i) != '0;
  assign new_goes = new_valid_i && !resend_valid_i && (new_i.planes & almost_empty_i) != '0;

  assign job_valid_o = resend_goes || new_goes;
  assign resend_ready_o = resend_goes && job_ready_i;
  assign new_ready_o = new_goes && job_ready_i;

  always_comb begin
    job_o = resend_valid_i ? resend_i : new_i;
    job_o.plane = plane_from(job_o.planes & (room_i | almost_empty_i), job_o.plane);
  end
endmodule
