#pragma once

namespace mrc::sim {

/// What the FST writer, which reports nothing itself, could not write.
struct FstFailure {
  int error = 0;           ///< An errno, or 0.
  bool temporary = false;  ///< It was one of the nameless files that the writer keeps in /tmp.
};

/// The first on this thread since the last call.
FstFailure take_fst_failure();

}  // namespace mrc::sim
