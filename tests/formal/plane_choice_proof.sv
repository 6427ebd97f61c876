`include "proof.svh"

// The chain that the segmenter and the recovery engine start with usable_planes(), and the picker
// ends.
module plane_choice_proof
  import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*, mrc_requester_pkg::*;
(
  input logic        clk_i,
  input plane_mask_t planes_i, link_up_i, closed_i, dead_i, almost_empty_i, room_i,
  input plane_t      next_i,
  input job_t        other_i,
  input logic        resend_i, other_valid_i
);
  `RESET_FIRST

  job_t offered, job;
  plane_mask_t chosen, open, up, healthy;
  logic valid, new_ready, resend_ready, goes;

  always_comb begin
    offered = '0;
    offered.planes = usable_planes(planes_i, link_up_i, closed_i, dead_i);
    offered.plane = next_i;
  end

  mrc_plane_picker dut (
    .almost_empty_i, .room_i,
    .new_i(resend_i ? other_i : offered), .new_valid_i(!resend_i || other_valid_i),
    .new_ready_o(new_ready),
    .resend_i(resend_i ? offered : other_i), .resend_valid_i(resend_i || other_valid_i),
    .resend_ready_o(resend_ready),
    .job_o(job), .job_valid_o(valid), .job_ready_i(1'b1)
  );

  assign goes = resend_i ? resend_ready : new_ready;
  assign chosen = plane_mask_t'(1) << job.plane;
  assign open = planes_i & ~closed_i;
  assign up = open & link_up_i;
  assign healthy = up & ~dead_i;

  `CLAIM(OnlyTheQpsPlanes, goes, valid && (chosen & planes_i) != '0)
  `CLAIM(OnlyALaneWithRoom, goes, (chosen & (room_i | almost_empty_i)) != '0)
  `CLAIM(NeverADeniedPlane, goes && open != '0, (chosen & open) != '0)
  `CLAIM(NeverADeadPort, goes && up != '0, (chosen & up) != '0)
  `CLAIM(NeverAFailedPlane, goes && healthy != '0, (chosen & healthy) != '0)
  `CLAIM(GoesWhenAPlaneIsAlmostEmpty, (healthy & almost_empty_i) != '0 && (resend_i || !other_valid_i), goes)

  `COVER(PassesOverADeadPort, goes && open[next_i] && !link_up_i[next_i] && job.plane < next_i)
endmodule
