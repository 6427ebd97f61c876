// Resets a PHY, finds its address, and reads its link state over MDIO for ever. It uses only the
// registers of IEEE 802.3 clause 22. A PHY that stops answering is sought again.
//
// A command takes the next frame, unless a command had the last. A frame is 65 cycles of MDC.
module mrc_phy_monitor import mrc_ethernet_pkg::*; #(
  parameter int unsigned ClockKhz = 75000,
  parameter int unsigned MdcKhz   = 2000,   // At most.
  parameter int unsigned ResetUs  = 10000,  // At least. The PHY then has as long to wake.
  parameter int unsigned TickUs   = 500000  // At least, and under twice that.
) (
  input  logic       clk_i,
  input  logic       rst_i,

  output logic       phy_rst_no,
  output logic       mdc_o,
  output logic       mdio_o,
  output logic       mdio_oe_o,
  input  logic       mdio_i,

  output logic       found_o,
  output logic [4:0] address_o,
  output logic       link_up_o,  // At 1000 Mb/s and full duplex.
  output logic       tick_o,

  input  phy_command_t command_i,
  output logic         done_o,
  output logic [15:0]  value_o   // Of the latest command, if it was a read.
);
  localparam int unsigned ClockMhz = (ClockKhz + 999) / 1000;
  localparam int unsigned ResetLog = $clog2(ResetUs * ClockMhz);
  localparam int unsigned TickLog = $clog2(TickUs * ClockMhz);
  localparam int unsigned HalfCycles = (ClockKhz + 2 * MdcKhz - 1) / (2 * MdcKhz);

  if (HalfCycles < 2) begin : gen_bad_mdc
    $error("MdcKhz must be under half of ClockKhz");
  end
  if (TickLog <= ResetLog) begin : gen_bad_tick
    $error("TickUs must be at least twice ResetUs");
  end

  logic [TickLog:0] cycles_q;
  logic awake_q;

  assign tick_o = cycles_q[TickLog];

  always_ff @(posedge clk_i) begin
    cycles_q <= {1'b0, cycles_q[TickLog-1:0]} + 1'b1;
    if (cycles_q[ResetLog]) phy_rst_no <= 1'b1;
    if (phy_rst_no && !cycles_q[ResetLog]) awake_q <= 1'b1;
    if (rst_i) begin
      cycles_q <= '0;
      phy_rst_no <= '0;
      awake_q <= '0;
    end
  end

  // ---- One frame after another ----

  typedef enum logic [4:0] {Status = 5'd1, OurAbility = 5'd9, PartnerAbility = 5'd10} register_e;

  // A frame's bits count down from 64: one while the PHY lets go, 32 of preamble, 14 of request,
  // two of turnaround, and the value.
  localparam logic [6:0] FirstBit = 7'd64, LastRequestBit = 7'd18, AnswerBit = 7'd16;
  localparam logic [6:0] ExtendedBit = 7'd0, LinkBit = 7'd2, NegotiatedBit = 7'd5;
  localparam logic [6:0] OurGigabitBit = 7'd9, PartnerGigabitBit = 7'd11;

  logic [$clog2(HalfCycles)-1:0] divider_q;
  logic [6:0] bit_q;
  logic [31:0] request;
  register_e register_q;
  logic edge_q, mdio, absent_q, down_q, shows_link, commanded_q, writing_q;

  mrc_synchroniser u_mdio (.clk_i, .async_i(mdio_i), .sync_o(mdio));

  assign request = {2'b01, !writing_q, writing_q, address_o,
                    commanded_q ? command_i.number : 5'(register_q), 2'b10, command_i.value};

  always_comb begin
    unique case (register_q)
      OurAbility:     shows_link = bit_q == OurGigabitBit;
      PartnerAbility: shows_link = bit_q == PartnerGigabitBit;
      default:        shows_link = bit_q inside {LinkBit, NegotiatedBit};
    endcase
  end

  always_ff @(posedge clk_i) begin
    edge_q    <= 32'(divider_q) == HalfCycles - 2;
    divider_q <= edge_q ? '0 : divider_q + 1'b1;
    if (edge_q) mdc_o <= !mdc_o;
    done_o <= edge_q && !mdc_o && bit_q == FirstBit && commanded_q;

    if (edge_q && mdc_o) begin
      mdio_o    <= bit_q[5] || request[bit_q[4:0]];
      mdio_oe_o <= bit_q != FirstBit && (writing_q || bit_q >= LastRequestBit);
    end

    if (edge_q && !mdc_o) begin
      bit_q <= bit_q == '0 ? FirstBit : bit_q - 1'b1;
      // Every gigabit PHY has extended registers, so a line stuck low is not taken for one.
      if (bit_q == AnswerBit && mdio) absent_q <= 1'b1;
      if (bit_q == ExtendedBit && register_q == Status && !mdio) absent_q <= 1'b1;
      if (shows_link && !mdio) down_q <= 1'b1;

      if (commanded_q && bit_q != FirstBit) value_o <= {value_o[14:0], mdio};

      if (bit_q == FirstBit) begin
        absent_q <= '0;
        down_q <= '0;
        commanded_q <= command_i.valid && !commanded_q;
        writing_q <= command_i.valid && !commanded_q && command_i.write;
      end
      if (bit_q == FirstBit && !commanded_q) begin
        found_o <= !absent_q;
        if (absent_q) address_o <= address_o + 1'b1;
        if (absent_q || down_q) begin
          link_up_o <= 1'b0;
          register_q <= Status;
        end else if (register_q == Status) begin
          register_q <= OurAbility;
        end else if (register_q == OurAbility) begin
          register_q <= PartnerAbility;
        end else begin
          link_up_o <= 1'b1;
          register_q <= Status;
        end
      end
    end

    if (rst_i || !awake_q) begin
      divider_q <= '0;
      edge_q <= '0;
      commanded_q <= '0;
      writing_q <= '0;
      done_o <= '0;
      mdio_oe_o <= '0;
      absent_q <= '0;
      down_q <= '0;
      found_o <= '0;
      address_o <= '0;
      link_up_o <= '0;
      mdc_o <= 1'b1;
      bit_q <= FirstBit - 7'd1;
      register_q <= Status;
    end
  end
endmodule
