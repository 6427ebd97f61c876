// All of NSCC's products and quotients, in turn on one 24 x 16 multiplier. A product is on
// product_o two steps after its operands are chosen:
//   step  8  the receiver's penalty        step 14  eta
//   step 12  a decrease or fast increase   step 16  batch / window
// which are bytes in units of 2^-12, and in step 13 what the event adds to the batch.
module mrc_nscc_products import mrc_regs_pkg::*, mrc_congestion_pkg::*, mrc_nscc_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  steps_t      step_i,
  input  cc_event_t   event_i,
  input  cc_profile_t profile_i,
  input  measures_t   measures_i,
  input  cwnd_t       window_i,
  input  batch_t      batch_i,

  output product_t    product_o,
  output cwnd_t       ceiling_o  // From step 9 to step 17.
);
  localparam logic [12:0] One = 13'd4096;

  logic [23:0] wide_q, scaled, gain_q;
  logic [15:0] narrow_q;
  logic [11:0] reciprocal;
  logic [12:0] gamma, deepest_cut_q, cut_q;  // Fractions of the window, in units of 2^-12.
  logic signed [13:0] least_ratio_q;
  logic no_ceiling_q;

  assign gamma = {profile_i.constant_increase.gamma, 2'b0};

  mrc_nscc_reciprocal u_reciprocal (
    .clk_i, .load_i(step_i[6] || step_i[13]), .divisor_i(step_i[6] ? measures_i.average : window_i),
    .dividend_i(step_i[7] ? 36'({profile_i.decrease.gamma_target, 4'b0}) : batch_i),
    .scaled_o(scaled), .reciprocal_o(reciprocal)
  );

  always_ff @(posedge clk_i) begin
    // Steps that are under Spacing apart exclude each other, but only once they have been reset.
    if (step_i[15:5] != '0 && !rst_i) begin
      product_o <= 40'(wide_q) * 40'(narrow_q);
      unique case (1'b1)
        step_i[5]: begin
          wide_q <= 24'(profile_i.slope.bytes_a_tick);
          narrow_q <= measures_i.fall;
        end
        step_i[6]: begin
          wide_q <= 24'({event_i.penalty, 13'b0});
          narrow_q <= measures_i.acked;
        end
        step_i[7], step_i[14]: begin
          wide_q <= scaled;
          narrow_q <= 16'(reciprocal);
        end
        step_i[8]: begin
          wide_q <= 24'(profile_i.proportional.alpha);
          narrow_q <= measures_i.headroom;
        end
        step_i[10]: begin
          wide_q   <= event_i.marked ? window_i : {profile_i.fast.fi_scale, 8'b0};
          narrow_q <= event_i.marked ? 16'(cut_q) : measures_i.acked;
        end
        step_i[11]: begin
          wide_q <= gain_q;
          narrow_q <= measures_i.acked;
        end
        step_i[12]: begin
          wide_q <= 24'(profile_i.constant_increase.eta);
          narrow_q <= 16'(One);
        end
        default: ;
      endcase
    end

    // The ceiling falls with the base RTT, but not below one packet.
    if (step_i[7]) begin : lower_ceiling
      logic [24:0] lowered;
      lowered = 25'(profile_i.ceiling.max_cwnd) - 25'(product_o[27:4]);
      ceiling_o    <= lowered[23:0];
      no_ceiling_q <= lowered[24] || product_o[35:28] != '0;
    end
    if (step_i[8] && (no_ceiling_q || ceiling_o < 24'(profile_i.proportional.packet_bytes))) begin
      ceiling_o <= 24'(profile_i.proportional.packet_bytes);
    end

    // A decrease takes gamma - gamma x target / average of the window, at most 1 - max_md_jump.
    if (step_i[7]) deepest_cut_q <= One - 13'({profile_i.fair.max_md_jump, 2'b0});
    if (step_i[8]) least_ratio_q <= 14'(gamma) - 14'(deepest_cut_q);
    if (step_i[9]) begin : size_cut
      logic [13:0] ratio, cut;
      ratio = 14'(product_o[24:12]);
      cut = 14'(gamma) - ratio;
      if (cut[13] || product_o[35:25] != '0) cut_q <= '0;
      else cut_q <= signed'(ratio) < least_ratio_q ? deepest_cut_q : cut[12:0];
    end

    if (step_i[10]) begin
      if (measures_i.late) gain_q <= 24'(profile_i.fair.fi);
      else gain_q <= product_o[32:28] != '0 ? '1 : product_o[27:4];
    end
  end

  logic unused_inputs;
  assign unused_inputs = ^{
      step_i, event_i.kind, event_i.qp, event_i.in_flight, event_i.size, event_i.rcvd_bytes,
      event_i.rtt, event_i.rtt_valid, event_i.full_packet, event_i.restore, profile_i.batch,
      profile_i.periods, profile_i.delays, measures_i.fresh, measures_i.sampled,
      measures_i.base_rtt, measures_i.delay
  };
endmodule
