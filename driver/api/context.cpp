#include "driver/api/context.hpp"

#include <fcntl.h>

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

protocol::Descriptor idle_descriptor() {
  const int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
  if (fd < 0) throw Failure{errno, "there is no descriptor for the context"};
  return protocol::Descriptor{fd};
}

}  // namespace

Owner::Owner(Adapter& adapter, ibv_context& verbs, EventQueue* also)
    : adapter_{adapter}, verbs_{verbs}, also_{also} {
  const auto lock = adapter_.lock();
  adapter_.nic();  // It would never hear of a loss that came before it.
  adapter_.add(*this);
}

// NOLINTNEXTLINE(bugprone-exception-escape): lock() throws only in a fork's child, which keeps it.
Owner::~Owner() {
  const auto lock = adapter_.lock();
  adapter_.remove(*this);
  for (const auto& entry : objects_) {
    const void* const subject = entry.second->event_subject();
    if (also_ != nullptr && subject != nullptr) also_->abandon(subject);
  }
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
  if (const void* const subject = object.event_subject()) {
    owner.events_->forget(subject);
    if (owner.also_ != nullptr) owner.also_->forget(subject);
  }
  lock.lock();
  owner.objects_.erase(&object);
}

void Owner::post_error(Object& object, ibv_event_type type) {
  const Event event{.subject = object.event_subject(), .type = type};
  if (also_ != nullptr) also_->post(event);
  events_->post(event);
}

void Owner::on_event(const AsyncEvent& event) {
  for (const auto& entry : objects_) entry.second->on_event(event);
}

void Owner::on_port_change(uint32_t port, bool up) {
  events_->post(
      {.type = up ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR, .port = static_cast<int>(port)});
}

void Owner::await_queues() {
  for (const auto& entry : objects_) entry.second->await_queues();
}

void Owner::on_loss() {
  for (const auto& entry : objects_) entry.second->on_loss();
  for (const auto& entry : objects_) entry.second->after_loss();
  events_->post({.type = IBV_EVENT_DEVICE_FATAL});
  events_->close();
}

ibv_context* VerbsContext::open(std::unique_ptr<Device> nic) {
  return open(std::make_shared<Adapter>(std::move(nic)));
}

ibv_context* VerbsContext::open(std::shared_ptr<Adapter> adapter) {
  const auto made = std::make_shared<VerbsContext>(std::move(adapter));
  made->while_open_ = made;
  return &made->context;
}

VerbsContext* VerbsContext::find(ibv_context* verbs) {
  const bool ours = need(verbs).device == &listed_device();
  return ours ? static_cast<VerbsContext*>(verbs_get_ctx(verbs)) : nullptr;
}

VerbsContext& VerbsContext::of(ibv_context* verbs) {
  VerbsContext* const found = find(verbs);
  require(found != nullptr, "the context is not mrc0's; link lib_mrc.so before libibverbs");
  return *found;
}

VerbsContext::VerbsContext(std::shared_ptr<Adapter> adapter)
    : verbs_context{blank_context()},
      command_fd_{idle_descriptor()},
      adapter_{std::move(adapter)},
      owner_{*adapter_, context} {
  context.cmd_fd = command_fd_.get();
  context.async_fd = owner_.events()->fd();
}

void VerbsContext::close() {
  if (adapter_->origin().inherited()) return;
  const auto last_use = std::move(while_open_);
}

Context::Context(VerbsContext& verbs, const mrc_context_attr* versions)
    : version_{version_in_use(versions)},
      verbs_{verbs.while_open_},
      owner_{*verbs.adapter_, verbs.context, verbs.owner_.events().get()} {}

}  // namespace mrc::api
