#pragma once

namespace mrc::sim {

/// Marks the making of a Verilated model, whose constructor crashes if an exception unwinds it.
class MakingModel {
 public:
  /// Throws std::bad_alloc while that is still safe, unless there is room for a model.
  MakingModel();
  MakingModel(const MakingModel&) = delete;
  MakingModel& operator=(const MakingModel&) = delete;
  ~MakingModel();

  /// Another thread may still take the room. A new-handler must not throw while this holds.
  static bool on_this_thread();
};

}  // namespace mrc::sim
