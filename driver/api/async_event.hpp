// Asynchronous events, in the two like forms of ibv_async_event and mrc_async_event.
#pragma once

#include <type_traits>

#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"

namespace mrc::api {

template <typename Record>
void take_async(const Owner& owner, bool may_wait, Record& record) {
  const Event event = owner.events()->take(may_wait);
  record = {.element = {}, .event_type = event.type};
  if (event.type == IBV_EVENT_CQ_ERR) {
    record.element.cq = &as<Cq>(static_cast<ibv_cq*>(event.subject));
  } else if (event.subject != nullptr) {
    record.element.qp = &as<Qp>(static_cast<ibv_qp*>(event.subject));
  } else {
    record.element.port_num = event.port;
  }
}

/// To the queue from which a record of its kind came.
template <typename Record>
void acknowledge_async(const Record& record) {
  const auto acknowledge = [](const Owner& owner, const void* subject) {
    constexpr bool kOfVerbs = std::is_same_v<Record, ibv_async_event>;
    (kOfVerbs ? VerbsContext::of(&owner.verbs()).owner() : owner).events()->acknowledge(subject, 1);
  };
  switch (record.event_type) {
    case IBV_EVENT_CQ_ERR: {
      ibv_cq* const cq = record.element.cq;
      return acknowledge(as<Cq>(cq).owner(), cq);
    }
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR: {
      ibv_qp* const qp = record.element.qp;
      return acknowledge(as<Qp>(qp).owner(), qp);
    }
    default:
      return;
  }
}

}  // namespace mrc::api
