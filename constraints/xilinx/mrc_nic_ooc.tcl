# Makes a Vivado project synthesise its top without I/O buffers. No vendor tool has run this file.
set_property -name {STEPS.SYNTH_DESIGN.ARGS.MORE OPTIONS} -value {-mode out_of_context} \
  -objects [get_runs synth_1]
