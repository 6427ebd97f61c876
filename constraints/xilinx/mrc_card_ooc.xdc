# mrc_card out of context on UltraScale+, as an example. No vendor tool has run this file.
#
# In a whole design the bridge and the MACs define the clocks. Keep only the part on crossings, with
# their names for the clocks.

# ---- Clocks: the bridge's 250 MHz, and 322.265625 MHz for each direction of each MAC ----

create_clock -name core_clk -period 4.000 [get_ports clk_i]
create_clock -name tx_clk_0 -period 3.103 [get_ports {tx_clk_i[0]}]
create_clock -name tx_clk_1 -period 3.103 [get_ports {tx_clk_i[1]}]
create_clock -name rx_clk_0 -period 3.103 [get_ports {rx_clk_i[0]}]
create_clock -name rx_clk_1 -period 3.103 [get_ports {rx_clk_i[1]}]

# ---- Crossings ----
#
# Every path between two clocks ends in an mrc_synchroniser, whose registers are marked async_reg,
# or carries the word of an mrc_value_crossing. That word is taken two cycles after its flag, so no
# path may take longer than a cycle. Frames cross inside block RAM, which needs no constraint.
#
# Do not put these clocks in asynchronous groups, or give them false paths: either would override
# the limits below.
set_max_delay -datapath_only 3.000 -from [get_clocks core_clk] -to [get_clocks {tx_clk_* rx_clk_*}]
set_max_delay -datapath_only 3.000 -from [get_clocks {tx_clk_* rx_clk_*}] -to [get_clocks core_clk]

# It goes only to synchronisers, one on each of the port's three clocks.
set_false_path -from [get_ports link_up_i*]

# ---- Ports. The bridge and the MACs are taken to register each signal close by. ----

set_input_delay -clock core_clk 1.000 \
  [get_ports {rst_i function_reset_i vector_*_i* reg_*_i* dma_*_i*}]
set_output_delay -clock core_clk 1.000 \
  [get_ports {function_reset_done_o firmware_stopped_o interrupt_o vector_*_o* reg_*_o* dma_*_o*}]

set_input_delay -clock tx_clk_0 0.800 [get_ports {tx_rst_i[0] tx_tready_i[0]}]
set_input_delay -clock tx_clk_1 0.800 [get_ports {tx_rst_i[1] tx_tready_i[1]}]
set_input_delay -clock rx_clk_0 0.800 [get_ports {rx_rst_i[0] rx_t*_i[0] rx_t*_i[0][*]}]
set_input_delay -clock rx_clk_1 0.800 [get_ports {rx_rst_i[1] rx_t*_i[1] rx_t*_i[1][*]}]
set_output_delay -clock tx_clk_0 0.800 [get_ports {tx_t*_o[0] tx_t*_o[0][*]}]
set_output_delay -clock tx_clk_1 0.800 [get_ports {tx_t*_o[1] tx_t*_o[1][*]}]
