// What the tests on the testbed share.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>
#include <string>

#include "sim/wire/codec.hpp"
#include "tests/system/testbed/session.hpp"

namespace mrc::layout {

inline void PrintTo(CompletionStatus status, std::ostream* out) { *out << name_of(status); }
inline void PrintTo(EventKind kind, std::ostream* out) { *out << name_of(kind); }

}  // namespace mrc::layout

namespace mrc::sim::wire {

inline void PrintTo(const Packet& packet, std::ostream* out) { *out << describe(packet); }

}  // namespace mrc::sim::wire

namespace mrc::sim::trial {

class OnProfile : public testing::TestWithParam<const char*> {
 protected:
  Plan plan_ = quiet_plan(GetParam());
};

#define MRC_TRIAL_SUITE(Suite)                                            \
  INSTANTIATE_TEST_SUITE_P(Profiles, Suite, testing::ValuesIn(kProfiles), \
                           [](const auto& profile) { return std::string{profile.param}; })

}  // namespace mrc::sim::trial
