#pragma once

#include <functional>
#include <memory>
#include <string>

#include "driver/api/adapter.hpp"

namespace mrc::api {

/// For a device that can be opened only once: the process's adapter of that `name`, on what `open`
/// gives if there is none. It lasts while any context holds it.
std::shared_ptr<Adapter> shared_adapter(const std::string& name,
                                        const std::function<std::unique_ptr<Device>()>& open);

}  // namespace mrc::api
