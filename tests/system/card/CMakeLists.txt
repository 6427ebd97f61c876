if(NOT TARGET mrc_simulated_card)
  return()
endif()

# The firmware takes seconds to boot, so the tests share one card.
mrc_add_test(card_test ONE_PROCESS SOURCES card_test.cpp LIBRARIES mrc_simulated_card)
