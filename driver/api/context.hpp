// Contexts, and how they own the objects made from them.
#pragma once

#include <memory>
#include <unordered_map>
#include <utility>

#include "driver/api/adapter.hpp"
#include "driver/api/event_queue.hpp"
#include "mrc.h"
#include "mrc/unix_socket.hpp"

struct mrc_context {};  // NOLINT(readability-identifier-naming)

namespace mrc::api {

class Owner;

/// Something that a program makes and destroys. Its constructor and destructor run under the lock.
class Object : public Listener {
 public:
  explicit Object(Owner& owner) : owner_{owner} {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  [[nodiscard]] Owner& owner() const noexcept { return owner_; }
  [[nodiscard]] Adapter& adapter() const noexcept;

 private:
  friend class Owner;
  template <typename>
  friend class Use;

  /// The two steps before destruction: the first ends its events, and the second, without the
  /// lock, waits until the program has acknowledged them.
  virtual void stop() {}
  virtual void wait_for_acknowledgements() {}
  /// How asynchronous events name it, if it has any.
  virtual void* event_subject() { return nullptr; }
  /// Follows every object's on_loss(), and so their last events.
  virtual void after_loss() {}

  Owner& owner_;
  unsigned users_ = 0;
};

/// A pointer, possibly null, whose target cannot be destroyed meanwhile: that gives EBUSY.
template <typename Used>
class Use {
 public:
  explicit Use(Used* used = nullptr) : used_{used} {
    if (used_ != nullptr) ++used_->Object::users_;
  }
  Use(const Use&) = delete;
  Use& operator=(Use&& other) noexcept {
    std::swap(used_, other.used_);
    return *this;
  }
  ~Use() {
    if (used_ != nullptr) --used_->Object::users_;
  }

  [[nodiscard]] Used* get() const noexcept { return used_; }
  Used* operator->() const noexcept { return used_; }

 private:
  Used* used_;
};

/// What both kinds of context are: the owner of some objects, and of their asynchronous events.
class Owner : public Listener {
 public:
  /// An mrc_context gives the queue of its verbs context as `also`.
  Owner(Adapter& adapter, ibv_context& verbs, EventQueue* also = nullptr);
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  /// Destroys the objects that are left, users first, and waits for no acknowledgement.
  ~Owner() override;

  [[nodiscard]] Adapter& adapter() const noexcept { return adapter_; }
  [[nodiscard]] ibv_context& verbs() const noexcept { return verbs_; }
  /// Shared, so that a thread which waits there outlasts the context.
  [[nodiscard]] std::shared_ptr<EventQueue> events() const { return events_; }
  /// An object's error goes to the verbs context too, where libraries such as NCCL's wait for it.
  void post_error(Object& object, ibv_event_type type);

  /// It takes the lock, as does the next.
  template <typename Made, typename... Arguments>
  Made* make(Arguments&&... arguments) {
    const auto lock = adapter_.lock();
    adapter_.nic();  // Nothing is made on a lost device.
    auto object = std::make_unique<Made>(*this, std::forward<Arguments>(arguments)...);
    Made* const made = object.get();
    objects_.emplace(made, std::move(object));
    return made;
  }
  /// In the child of a fork it does nothing.
  static void destroy(Object& object);

 private:
  void on_event(const AsyncEvent& event) final;
  void on_port_change(uint32_t port, bool up) final;
  void await_queues() final;
  void on_loss() final;

  Adapter& adapter_;
  ibv_context& verbs_;
  EventQueue* also_;
  std::shared_ptr<EventQueue> events_ = std::make_shared<EventQueue>();
  std::unordered_map<const Object*, std::unique_ptr<Object>> objects_;
};

/// An ibv_context. It lasts until it is closed and its last Context is destroyed.
class VerbsContext : public verbs_context {
 public:
  /// As mrc0, on any device.
  static ibv_context* open(std::unique_ptr<Device> nic);
  /// Several may share an adapter.
  static ibv_context* open(std::shared_ptr<Adapter> adapter);
  /// Null for a context that the real libibverbs made.
  static VerbsContext* find(ibv_context* verbs);
  /// Fails with EINVAL for such a one.
  static VerbsContext& of(ibv_context* verbs);

  explicit VerbsContext(std::shared_ptr<Adapter> adapter);
  /// In the child of a fork it does nothing.
  void close();

  [[nodiscard]] Owner& owner() noexcept { return owner_; }
  [[nodiscard]] Adapter& adapter() const noexcept { return owner_.adapter(); }

 private:
  friend class Context;

  // Programs duplicate `cmd_fd` to import it, and expect the refusal only then. It takes no
  // commands.
  protocol::Descriptor command_fd_;
  std::shared_ptr<Adapter> adapter_;
  Owner owner_;
  std::shared_ptr<VerbsContext> while_open_;
};

/// An mrc_context.
class Context : public mrc_context {
 public:
  Context(VerbsContext& verbs, const mrc_context_attr* versions);

  [[nodiscard]] Owner& owner() noexcept { return owner_; }
  [[nodiscard]] Adapter& adapter() const noexcept { return owner_.adapter(); }
  /// The version of the API whose structures the program has.
  [[nodiscard]] uint32_t version() const noexcept { return version_; }

 private:
  uint32_t version_;
  std::shared_ptr<VerbsContext> verbs_;
  Owner owner_;
};

inline Adapter& Object::adapter() const noexcept { return owner_.adapter(); }

/// mrc0, as ibv_get_device_list gives it.
ibv_device& listed_device();

/// The calls that libibverbs' header makes inline through a context: the first ones, and all.
const ibv_context_ops& inline_verbs();
verbs_context blank_context();

}  // namespace mrc::api
