mrc_add_test(wire_test SOURCES codec_test.cpp vectors_test.cpp LIBRARIES mrc_wire mrc_test_support)
