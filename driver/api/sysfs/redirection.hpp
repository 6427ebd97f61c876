#pragma once

namespace mrc::sysfs {

/// For the length of one call of the C library, turns a path among mrc0's entries into that of a
/// fresh copy in a temporary folder, so that the kernel does the rest. Other paths stay as they
/// are, at the cost of a comparison. It leaves errno alone.
class Redirection {
 public:
  explicit Redirection(const char* path) noexcept;
  Redirection(const Redirection&) = delete;
  Redirection& operator=(const Redirection&) = delete;
  /// Removes the copy. An open file outlasts that.
  ~Redirection();

  [[nodiscard]] const char* path() const noexcept { return path_; }
  [[nodiscard]] bool active() const noexcept { return active_; }
  /// An open folder would lose its entries, so if the path is one the copy stays until exit.
  void keep_if_folder() const noexcept;
  /// For the result of opendir it stays only until release().
  void keep_for(const void* listing) const noexcept;
  static void release(const void* listing) noexcept;
  /// Turns a resolved path in the copy back into the one in /sys.
  void restore(char* resolved) const noexcept;

 private:
  const char* path_;
  bool active_ = false;
};

}  // namespace mrc::sysfs
