#pragma once

#include "driver/api/context.hpp"
#include "mrc/memory.hpp"

namespace mrc::api {

class Domain final : public ibv_pd, public Object {
 public:
  explicit Domain(Owner& owner)
      : ibv_pd{.context = &owner.verbs()}, Object{owner}, domain_{adapter().nic()} {
    handle = domain_.number();
  }

  [[nodiscard]] ProtectionDomain& domain() noexcept { return domain_; }

 private:
  ProtectionDomain domain_;
};

class Region final : public ibv_mr, public Object {
 public:
  Region(Owner& owner, Domain& domain, std::span<std::byte> buffer, const RegionOptions& options)
      : ibv_mr{.context = domain.context,
               .pd = &domain,
               .addr = buffer.data(),
               .length = buffer.size()},
        Object{owner},
        domain_{&domain},
        region_{domain.domain(), buffer, options} {
    handle = lkey = rkey = region_.key();
  }

 private:
  Use<Domain> domain_;
  MemoryRegion region_;
};

}  // namespace mrc::api
