// Drives mrc_nscc, and checks every window that it gives against the model.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>

#include "tests/rtl/congestion/model.hpp"

class VerilatedContext;
class Vnscc;

namespace mrc::test::nscc {

/// Throws std::logic_error, saying what differed, as soon as the RTL and the model disagree.
class Bench {
 public:
  explicit Bench(int seed = 1);
  ~Bench();

  /// Affects the model of a QP only when that QP is next started.
  void write_profile(unsigned index, const Profile& profile);
  /// Holds the engine, with events still in it, for as short a time as is allowed.
  void start_qp(unsigned qp, unsigned profile, std::uint32_t window, bool nscc = true);

  /// Returns as soon as the event is taken, with the cycles that it took.
  int offer(const Event& event);
  /// Whether the event is taken within so many cycles, with the given obstacles.
  bool taken(const Event& event, int cycles, bool room, bool hold);
  void wait(int cycles);
  void drain();
  /// Offers an event, and returns its QP's new window.
  double apply(const Event& event);

  [[nodiscard]] double window(unsigned qp) const { return models_.at(qp).window(); }
  [[nodiscard]] const Coverage& coverage() const { return coverage_; }

 private:
  void tick();
  void check_window();

  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<Vnscc> rtl_;
  std::map<unsigned, Profile> profiles_;
  std::map<unsigned, Model> models_;
  std::deque<Event> awaited_;
  Coverage coverage_;
};

}  // namespace mrc::test::nscc
