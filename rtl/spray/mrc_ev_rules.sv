// How one job changes an EV's record (Table 9-3). Combinational.
//
// An ECN mark makes an EV miss one turn, at most once in eight rounds, and only a trim raises its
// throttle. Marks come a round trip late, and any stronger answer to them makes the paths' queues
// swing.
//
// One loss only makes an EV suspect: it is avoided, and a single probe clears it, so random loss
// takes each EV out for one round trip. Only unanswered probes make it ASSUMED_BAD. It then needs
// an unbroken run of answers, twice as long each time that the group fails again soon after a
// revival.
module mrc_ev_rules import mrc_regs_pkg::*, mrc_path_pkg::*; (
  input  path_job_e        kind_i,
  input  logic             spare_i,  // The uplink that the job is about.
  input  health_settings_t settings_i,
  input  logic             may_demote_i,
  input  logic             few_i,  // Too few EVs for all being suspect to mean a dead plane.
  input  ev_record_t       ev_i,
  input  group_record_t    group_i,

  output ev_record_t       ev_o,
  output group_record_t    group_o,
  output logic             probes_o,
  output logic             fails_o,
  output logic             revives_o
);
  localparam logic [1:0] Skipping = 2'b11;
  localparam logic [1:0] FatalMisses = 2'd3;
  localparam logic [1:0] CreditToRevive = 2'd2;

  logic current, good, suspect, bad, earns;
  logic [4:0] raised;

  assign current = spare_i == ev_i.spare;
  assign good = ev_i.state == EvStateGood;
  assign suspect = ev_i.state == EvStateSuspect;
  assign bad = ev_i.state == EvStateAssumedBad;
  assign earns = (group_i.probe_round & ~(3'd7 << group_i.distrust)) == '0;
  assign raised = 5'(ev_i.throttle) + 5'(settings_i.step);

  always_comb begin
    ev_o = ev_i;
    group_o = group_i;
    probes_o = '0;
    fails_o = '0;
    revives_o = '0;

    unique case (kind_i)
      PathMarked, PathTrimmed: begin
        if (current && good && settings_i.step != '0 && ev_i.misses == '0) ev_o.misses = Skipping;
        if (current && !bad && kind_i == PathTrimmed) ev_o.throttle = raised[4] ? '1 : raised[3:0];
      end
      PathRelax: if (!bad) begin
        ev_o.throttle = ev_i.throttle > settings_i.step ? ev_i.throttle - settings_i.step : '0;
      end
      PathLoss, PathLate: begin
        if (current && good && may_demote_i && settings_i.blame) begin
          ev_o.state = EvStateSuspect;
          ev_o.misses = 2'(kind_i == PathLoss);  // The queues that hold a packet hold its probe too.
          probes_o = 1'b1;
        end
        // Such an EV stays in use while suspect, and its further losses count like lost probes.
        if (current && suspect && few_i) begin
          fails_o = ev_i.misses >= FatalMisses - 1'b1;
          ev_o.misses = ev_i.misses + 1'b1;
        end
      end
      // Data tests the paths as well, and would crowd the others while this one was suspect.
      PathAudit: if (good && may_demote_i && settings_i.blame && !group_i.sent_data) begin
        ev_o.state = EvStateSuspect;
        ev_o.misses = 2'd1;
        probes_o = 1'b1;
      end
      PathPeerFailed: fails_o = current && (suspect || (good && may_demote_i));
      PathEcho: if (current && !good) begin
        ev_o.misses = '0;
        revives_o = bad && earns && ev_i.throttle[1:0] == CreditToRevive;
        if (bad && earns) ev_o.throttle = revives_o ? '0 : ev_i.throttle + 1'b1;
        if (suspect || revives_o) ev_o.state = EvStateGood;
      end
      PathProbeRound: begin
        probes_o = 1'b1;
        fails_o = suspect && ev_i.misses == FatalMisses;
        if (bad && ev_i.misses != '0) ev_o.throttle = '0;
        if (ev_i.misses != FatalMisses) begin
          ev_o.misses = ev_i.misses + 1'b1;
        end else if (settings_i.spares) begin
          ev_o.spare = !ev_i.spare;
          ev_o.misses = 2'd0;
        end
      end
      PathPickProbe: probes_o = 1'b1;
      PathDeny: ev_o.state = EvStateDenied;
      PathAllow: if (ev_i.state == EvStateDenied) ev_o = '{state: EvStateGood, default: '0};
      default: ;
    endcase

    if (kind_i inside {PathPickData, PathAudit}) group_o.sent_data = kind_i == PathPickData;
    if (kind_i == PathEcho) group_o.unanswered = '0;
    if (fails_o) begin
      ev_o = '{state: EvStateAssumedBad, spare: ev_i.spare ^ settings_i.spares, default: '0};
      group_o.revived = 1'b0;
      if (group_i.clean_rounds == '1) begin
        group_o.distrust = '0;
      end else if (group_i.revived && group_i.distrust != '1) begin
        group_o.distrust = group_i.distrust + 1'b1;
      end
    end
    if (revives_o) begin
      group_o.revived = 1'b1;
      group_o.clean_rounds = 10'd0;
    end
  end

  logic unused;
  assign unused = ^{
      settings_i.events, settings_i.mirror, settings_i.group_log, settings_i.min_active,
      settings_i.probe_ticks
  };
endmodule
