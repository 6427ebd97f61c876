// The ports and parameters that we use of the ECP5's primitives, for tools with no library of them.
// verilator lint_off DECLFILENAME
// verilator lint_off UNDRIVEN
// verilator lint_off UNUSED

(* blackbox *)
module IDDRX1F (input logic D, SCLK, RST, output logic Q0, Q1);
endmodule

(* blackbox *)
module ODDRX1F (input logic D0, D1, SCLK, RST, output logic Q);
endmodule

(* blackbox *)
module DELAYG #(
  parameter     DEL_MODE  = "USER_DEFINED",
  parameter int DEL_VALUE = 0
) (input logic A, output logic Z);
endmodule

(* blackbox *)
module BB (input logic I, T, output logic O, inout wire B);
endmodule

(* blackbox *)
module EHXPLLL #(
  parameter int CLKI_DIV      = 1,
  parameter int CLKFB_DIV     = 1,
  parameter int CLKOP_DIV     = 8,
  parameter int CLKOS_DIV     = 8,
  parameter int CLKOS2_DIV    = 8,
  parameter int CLKOP_CPHASE  = 0,
  parameter int CLKOS_CPHASE  = 0,
  parameter int CLKOS2_CPHASE = 0,
  parameter     CLKOP_ENABLE  = "ENABLED",
  parameter     CLKOS_ENABLE  = "DISABLED",
  parameter     CLKOS2_ENABLE = "DISABLED",
  parameter     FEEDBK_PATH   = "CLKOP"
) (
  input  logic CLKI, CLKFB, RST, STDBY,
  output logic CLKOP, CLKOS, CLKOS2, LOCK
);
endmodule

// verilator lint_on UNUSED
// verilator lint_on UNDRIVEN
// verilator lint_on DECLFILENAME
