#include "sim/nic/rtl/trace.hpp"

#include <cerrno>
#include <stdexcept>
#include <utility>

#include "driver/console/draft.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/model_memory.hpp"

namespace mrc::sim {

Trace::Trace(std::string_view profile, std::filesystem::path path, TraceLimits limits)
    : path_{std::move(path)}, limits_{std::move(limits)}, models_{make_traced_models(profile)} {}

Trace::~Trace() = default;

void Trace::randomise_contents(int seed) { models_->randomise_contents(seed); }

std::unique_ptr<NicModel> Trace::make_model(const std::string& name) {
  if (started_) throw std::logic_error{"a traced host must exist before time starts"};
  const MakingModel scope;
  return models_->make_model(name);
}

// Even a run that ends before the window leaves a file, with no changes in it.
void Trace::open() {
  started_ = true;
  draft_ = std::make_unique<Draft>(path_);
  models_->take_failure();
  if (models_->open(draft_->file().c_str())) return;
  const int error = errno;
  draft_.reset();
  throw write_failure(path_, error);
}

void Trace::dump(Time time) {
  if (!started_) open();
  if (!draft_) return;
  if (time > last_dump_ && limits_.overlaps(time, time)) {
    last_dump_ = time;
    models_->dump(time);
  }
  check_writer();
}

void Trace::close() {
  if (!draft_) return;
  models_->close();
  check_writer();
  std::exchange(draft_, nullptr)->publish();
}

void Trace::check_writer() {
  const FstFailure failure = models_->take_failure();
  if (failure.error == 0) return;
  models_->close();
  draft_.reset();
  throw write_failure(path_.string() + (failure.temporary ? ", by way of /tmp" : ""),
                      failure.error);
}

}  // namespace mrc::sim
