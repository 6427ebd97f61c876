#include "sim/host/trace.hpp"

#include <fmt/core.h>
#include <verilated.h>
#include <verilated_fst_c.h>

#include <stdexcept>
#include <utility>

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
  file_->open(path_.c_str());
  if (!file_->isOpen()) throw std::runtime_error{fmt::format("cannot write {}", path_.string())};
  started_ = true;
}

void Trace::dump(Time time) {
  if (!started_) open();
  if (time <= last_dump_ || !limits_.overlaps(time, time)) return;
  last_dump_ = time;
  file_->dump(static_cast<uint64_t>(time));
}

void Trace::close() {
  if (file_->isOpen()) file_->close();
}

}  // namespace mrc::sim
