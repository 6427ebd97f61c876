#include "sim/nic/rtl/trace.hpp"

#include <verilated.h>
#include <verilated_fst_c.h>

#include <cerrno>
#include <stdexcept>
#include <utility>

#include "driver/console/draft.hpp"
#include "sim/nic/rtl/fst_writer.hpp"

namespace mrc::sim {

std::shared_ptr<VerilatedContext> make_verilated_context() {
  auto context = std::make_shared<VerilatedContext>();
  context->threads(1);
  context->fatalOnError(false);
  return context;
}

Trace::Trace(std::filesystem::path path, TraceLimits limits)
    : path_{std::move(path)}, limits_{std::move(limits)} {
  context_ = make_verilated_context();
  context_->traceEverOn(true);
  file_ = std::make_unique<VerilatedFstC>();
  file_->set_time_resolution("1ps");
}

Trace::~Trace() = default;

VerilatedFstC& Trace::file() {
  if (started_) throw std::logic_error{"a traced host must exist before time starts"};
  return *file_;
}

// Even a run that ends before the window leaves a file, with no changes in it.
void Trace::open() {
  started_ = true;
  draft_ = std::make_unique<Draft>(path_);
  take_fst_failure();
  file_->open(draft_->file().c_str());
  if (file_->isOpen()) return;
  const int error = errno;
  draft_.reset();
  throw write_failure(path_, error);
}

void Trace::dump(Time time) {
  if (!started_) open();
  if (!draft_) return;
  if (time > last_dump_ && limits_.overlaps(time, time)) {
    last_dump_ = time;
    file_->dump(static_cast<uint64_t>(time));
  }
  check_writer();
}

void Trace::close() {
  if (!draft_) return;
  file_->close();
  check_writer();
  std::exchange(draft_, nullptr)->publish();
}

void Trace::check_writer() {
  const FstFailure failure = take_fst_failure();
  if (failure.error == 0) return;
  if (file_->isOpen()) file_->close();
  draft_.reset();
  throw write_failure(path_.string() + (failure.temporary ? ", by way of /tmp" : ""),
                      failure.error);
}

}  // namespace mrc::sim
