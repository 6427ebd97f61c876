// The whole driver. docs/guides/cpp-driver.md shows how the parts fit.
#pragma once

#include "mrc/completion_queue.hpp"
#include "mrc/congestion.hpp"
#include "mrc/connection.hpp"
#include "mrc/controller.hpp"
#include "mrc/defaults.hpp"
#include "mrc/device.hpp"
#include "mrc/device_info.hpp"
#include "mrc/error.hpp"
#include "mrc/memory.hpp"
#include "mrc/network.hpp"
#include "mrc/nic.hpp"
#include "mrc/open_device.hpp"
#include "mrc/paths.hpp"
#include "mrc/queue_pair.hpp"
