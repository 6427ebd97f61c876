// The calls of mrc_ctl.h for the device, its ports and endpoint operations.
#include <vector>

#include "driver/api/ctl/control.hpp"

using namespace mrc;
using namespace mrc::api;

namespace {

mrc_ctl_device_attr describe_control(const DeviceReport& report) {
  static const char* algorithms[] = {kNsccName, nullptr};
  const uint32_t lists = report.pool.evs == 0 ? 0 : MRC_CTL_EV_MODE_EXP | MRC_CTL_EV_MODE_GEN;
  return {.mrc_ctl_protocol_version = MRC_CTL_PROTOCOL_VERSION_1,
          .ev = {.ev_max_fmt_profiles = report.names.formats,
                 .ev_max_profiles = report.names.ev_profiles,
                 .ev_max_count = report.pool.evs,
                 .ev_free_count = report.pool.free_evs,
                 .ev_max_count_profile = EvProfile::kMaxEvs,
                 .ev_count_align = 1,
                 .ev_max_width = 8 * MRC_CTL_EV_MAX_BYTES,
                 .ev_fmt_mode_mask =
                     MRC_CTL_EV_FMT_MODE_STEV | MRC_CTL_EV_FMT_MODE_SRV6 | MRC_CTL_EV_FMT_MODE_UDP,
                 .ev_mode_mask = MRC_CTL_EV_MODE_AUTO | lists,
                 .ev_op_max_entries = EvProfile::kMaxEvs},
          .cc = {.cc_max_profiles = report.names.cc_profiles, .algorithms = algorithms},
          .phy_port_mask = report.planes.in_use << 1,
          .opt_attr = MRC_CTL_OPT_CAP_EV_PROFILE_MODIFY_ONLINE |
                      MRC_CTL_OPT_CAP_CC_PROFILE_MODIFY_ONLINE | MRC_CTL_OPT_CAP_EV_EVENT |
                      MRC_CTL_OPT_CAP_EP_OP_EV_PROBE};
}

uint32_t plane_of_port(const Control& control, uint32_t port) {
  const size_t ports = control.adapter.info().network.ports.size();
  require(port >= 1 && port <= ports, "there is no such port");
  return port - 1;
}

bool names_admin_state(int mask) {
  require((mask & ~MRC_CTL_PORT_ADMIN_STATE) == 0, "the mask has an unknown bit");
  return mask != 0;
}

EndpointRequest endpoint_request(const Control& control, const mrc_ctl_ep_req& asked, uint8_t dscp,
                                 bool is_update) {
  EndpointRequest request{.peer = std::to_array(asked.dgid.raw),
                          .routing = routing_of(to_driver(asked.ev_fmt_mode)),
                          .plane = plane_of_port(control, asked.req_ev.port),
                          .value = to_driver(asked.req_ev).value,
                          .dscp = dscp};
  if (is_update) request.planes_up = asked.op.port_status_update.port_status >> 1;
  return request;
}

}  // namespace

void mrc_ctl_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                           uint32_t* vendor_oldest) {
  if (current != nullptr) *current = MRC_CTL_API_CURRENT_VERSION;
  if (oldest != nullptr) *oldest = MRC_CTL_API_LAST_SUPPORTED_VERSION;
  if (vendor_current != nullptr) *vendor_current = MRC_CTL_VENDOR_API_CURRENT_VERSION;
  if (vendor_oldest != nullptr) *vendor_oldest = MRC_CTL_VENDOR_API_LAST_SUPPORTED_VERSION;
}

int mrc_ctl_query_device(ibv_context* verbs, mrc_ctl_device_attr* attr) {
  int supported = 0;
  return mrc_ctl_query_device_ex(verbs, nullptr, attr, &supported);
}

int mrc_ctl_query_device_ex(ibv_context* verbs, mrc_context* context, mrc_ctl_device_attr* attr,
                            int* supported) {
  mrc_device_attr unused;
  if (mrc_query_device_ex(verbs, context, &unused, supported) != 0) return -1;
  return status_of([&] {
    need(attr) = {};
    if (*supported == 0) return;
    const Control control{context != nullptr ? as<Context>(context).adapter()
                                             : VerbsContext::of(verbs).adapter()};
    *attr = describe_control(control->device());
  });
}

int mrc_ctl_modify_port(mrc_context* context, uint8_t port, mrc_ctl_port_attr* attr, int mask) {
  return status_of([&] {
    const Control control{context};
    const uint32_t plane = plane_of_port(control, port);
    const uint32_t state = number_in(need(attr).port_admin_state);
    if (!names_admin_state(mask)) return;
    require(state <= MRC_CTL_PORT_ADMIN_ENABLED, "there is no such state of a port");
    Nic& nic = control.adapter.nic();
    state == MRC_CTL_PORT_ADMIN_ENABLED ? nic.enable_port(plane) : nic.disable_port(plane);
  });
}

int mrc_ctl_query_port(mrc_context* context, uint8_t port, mrc_ctl_port_attr* attr, int mask) {
  return status_of([&] {
    const Control control{context};
    const bool disabled =
        (control->device().planes.disabled >> plane_of_port(control, port) & 1) != 0;
    mrc_ctl_port_attr& answer = need(attr);
    if (!names_admin_state(mask)) return;
    answer.port_admin_state = disabled ? MRC_CTL_PORT_ADMIN_DISABLED : MRC_CTL_PORT_ADMIN_ENABLED;
  });
}

int mrc_ctl_ep_batch_send_wait(mrc_context* context, uint8_t dscp, mrc_ctl_ep_op_type op,
                               mrc_ctl_ep_req* requests, int num_requests, uint32_t timeout_ns,
                               mrc_ctl_ep_rsp* replies, int* num_replies) {
  return status_of([&] {
    const Control control{context};
    int& count = need(num_replies) = 0;
    require(number_in(op) <= MRC_CTL_EP_OP_PORT_STATUS_UPDATE, "there is no such operation");
    const std::span answers = array_of(replies, num_requests);
    std::vector<EndpointRequest> batch;
    for (const mrc_ctl_ep_req& asked : array_of(requests, num_requests)) {
      batch.push_back(endpoint_request(control, asked, dscp, op != MRC_CTL_EP_OP_EV_PROBE));
    }
    for (const auto& response : control->exchange(batch, std::chrono::nanoseconds{timeout_ns})) {
      answers[count++] = {.req_id = requests[response.request].req_id,
                          .port = static_cast<uint8_t>(response.plane + 1),
                          .rtt = static_cast<unsigned>(response.round_trip.count())};
    }
    if (count < num_requests) throw Failure{ETIMEDOUT, "some requests had no reply in time"};
  });
}
