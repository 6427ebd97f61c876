# mrc_nic out of context, for the 100G profiles on UltraScale+. No vendor tool has run this file.
#
#   synth_design -top mrc_nic -mode out_of_context -part xcu50-fsvh2104-2-e -generic Lanes=1 ...
#
# The generics are the lines of rtl/profiles/1x100g.params, 8x100g.params or 4x200g.params.

# 250 MHz is the design target.
create_clock -name core_clk -period 4.000 [get_ports clk_i]

# The shell is taken to register each signal close by, which leaves three quarters of the cycle.
set_input_delay -clock core_clk 1.000 [get_ports -filter {DIRECTION == IN && NAME != clk_i}]
set_output_delay -clock core_clk 1.000 [all_outputs]
