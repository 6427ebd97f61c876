// The module of a model that can be traced.
#include <verilated_fst_c.h>

#include "sim/nic/rtl/module/fst_writer.hpp"
#include "sim/nic/rtl/module/verilated_nic.hpp"
#include "sim/nic/rtl/traced_models.hpp"

namespace mrc::sim {
namespace {

// Verilator writes one trace file only from one context, so the models share theirs.
class FstModels final : public TracedModels {
 public:
  FstModels() {
    context_->traceEverOn(true);
    file_.set_time_resolution("1ps");
  }

  void randomise_contents(int seed) override {
    constexpr int kRandomContents = 2;
    context_->randReset(kRandomContents);
    context_->randSeed(seed);
  }

  std::unique_ptr<NicModel> make_model(const std::string& name) override {
    constexpr int kAllLevels = 99;
    auto nic = std::make_unique<VerilatedNic>(context_, name.c_str());
    nic->model().trace(&file_, kAllLevels);
    return nic;
  }

  bool open(const char* path) override {
    file_.open(path);
    return file_.isOpen();
  }
  void dump(Time time) override { file_.dump(static_cast<uint64_t>(time)); }
  void close() override {
    if (file_.isOpen()) file_.close();
  }
  FstFailure take_failure() override { return take_fst_failure(); }

 private:
  std::shared_ptr<VerilatedContext> context_ = make_verilated_context();
  VerilatedFstC file_;
};

}  // namespace
}  // namespace mrc::sim

extern "C" mrc::sim::TracedModels* mrc_make_traced_models() { return new mrc::sim::FstModels; }
