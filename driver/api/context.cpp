#include "driver/api/context.hpp"

#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {
namespace {

uint32_t version_in_use(uint32_t asked, uint32_t current) {
  if (asked == MRC_API_VER_LATEST) return current;
  if (asked > current) throw Failure{EOPNOTSUPP, "the program is newer than this library"};
  return asked;
}

uint32_t version_in_use(const mrc_context_attr* versions) {
  if (versions == nullptr) return MRC_API_CURRENT_VERSION;
  version_in_use(versions->mrc_vendor_api_version_used, MRC_VENDOR_API_CURRENT_VERSION);
  return version_in_use(versions->mrc_api_version_used, MRC_API_CURRENT_VERSION);
}

}  // namespace

Owner::Owner(Adapter& adapter, ibv_context& verbs) : adapter_{adapter}, verbs_{verbs} {
  const auto lock = adapter_.lock();
  adapter_.nic();  // It would never hear of a loss that came before it.
  adapter_.add(*this);
}

// NOLINTNEXTLINE(bugprone-exception-escape): lock() throws only in a fork's child, which keeps it.
Owner::~Owner() {
  const auto lock = adapter_.lock();
  adapter_.remove(*this);
  while (!objects_.empty()) {
    std::erase_if(objects_, [](const auto& entry) { return entry.first->users_ == 0; });
  }
  events_->close();
  adapter_.deliver_events();
}

void Owner::destroy(Object& object) {
  Owner& owner = object.owner();
  if (owner.adapter_.origin().inherited()) return;
  auto lock = owner.adapter_.lock();
  if (object.users_ != 0) throw Failure{EBUSY, "another object still uses this one"};
  object.stop();
  lock.unlock();
  object.wait_for_acknowledgements();
  lock.lock();
  owner.objects_.erase(&object);
}

void Owner::on_event(const AsyncEvent& event) {
  if (event.kind == EventKind::kPortUp || event.kind == EventKind::kPortDown) {
    const bool up = event.kind == EventKind::kPortUp;
    events_->post({.type = up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR,
                   .port = static_cast<int>(event.subject + 1)});
  }
  for (const auto& entry : objects_) entry.second->on_event(event);
}

void Owner::on_loss() {
  for (const auto& entry : objects_) entry.second->on_loss();
  for (const auto& entry : objects_) entry.second->after_loss();
  events_->post({.type = IBV_EVENT_DEVICE_FATAL});
  events_->close();
}

VerbsContext* VerbsContext::open(std::unique_ptr<Device> nic) {
  const auto made = std::make_shared<VerbsContext>(std::move(nic));
  made->while_open_ = made;
  return made.get();
}

VerbsContext* VerbsContext::find(ibv_context* verbs) {
  const bool ours = need(verbs).ops.poll_cq == inline_verbs().poll_cq;
  return ours ? static_cast<VerbsContext*>(verbs) : nullptr;
}

VerbsContext& VerbsContext::of(ibv_context* verbs) {
  VerbsContext* const found = find(verbs);
  require(found != nullptr, "the context is not mrc0's; link lib_mrc.so before libibverbs");
  return *found;
}

// With no `abi_compat`, libibverbs' inline extensions all fail by themselves with EOPNOTSUPP.
VerbsContext::VerbsContext(std::unique_ptr<Device> nic)
    : ibv_context{.device = &listed_device(),
                  .ops = inline_verbs(),
                  .cmd_fd = -1,
                  .num_comp_vectors = 1},
      adapter_{std::move(nic)},
      owner_{adapter_, *this} {
  async_fd = owner_.events()->fd();
}

void VerbsContext::close() {
  if (adapter_.origin().inherited()) return;
  const auto last_use = std::move(while_open_);
}

Context::Context(VerbsContext& verbs, const mrc_context_attr* versions)
    : version_{version_in_use(versions)},
      verbs_{verbs.while_open_},
      owner_{verbs.adapter_, verbs} {}

}  // namespace mrc::api
