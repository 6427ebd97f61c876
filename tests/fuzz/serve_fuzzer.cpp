// Both directions of the server's socket. The first byte says in what pieces the rest arrives at
// the server, which passes reads and writes to the client's own registers; 0 makes it the server's
// description of a device, for the client.
#include <cstring>

#include "mrc/serve_protocol.hpp"
#include "sim/serve/virtual_registers.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {
namespace {

using namespace protocol;

struct Parsed {
  std::vector<Request> requests;
  bool malformed = false;
};

Parsed parse(ByteView stream, std::size_t piece) {
  Parsed parsed;
  RequestParser parser;
  try {
    for (Reader reader{stream}; !reader.done();) {
      parser.feed(text_of(reader.take(piece)));
      while (const auto request = parser.next()) parsed.requests.push_back(*request);
    }
  } catch (const MalformedMessage&) {
    parsed.malformed = true;
  }
  return parsed;
}

/// Returns whether the client kept the rules.
bool serve(const std::vector<Request>& requests) {
  bool misused = false;
  sim::VirtualRegisters registers{[&](const std::string&) { misused = true; }};
  const auto open_events = [&] {
    registers.open_events([](uint32_t place, uint32_t /*word*/) {
      require(place < layout::EventRings::kWords, "events stay within their rings");
    });
  };
  open_events();
  const auto between = [&](uint32_t consumer, uint32_t producer) {
    return static_cast<uint8_t>(registers.read(producer).value_or(0) -
                                registers.read(consumer).value_or(0));
  };
  for (const Request& request : requests) {
    if (request.operation == Operation::kRead) registers.read(request.address);
    if (request.operation == Operation::kWrite) registers.write(request.address, request.value);
    if (request.operation == Operation::kWait && registers.has_command()) {
      const sim::Command command = registers.command();
      registers.answer(layout::CommandStatus::kOk, command.words);
      registers.post_event({layout::EventKind::kSendFailed, command.header.subject});
    }
    if (registers.resetting()) {
      registers.finish_reset();
      open_events();
    }
    require(between(layout::kDeviceCommandConsumerAddr, layout::kDeviceCommandProducerAddr) <=
                layout::Mailbox::kCommandsCount,
            "no ring overruns");
  }
  return !misused;
}

bool run_server(ByteView stream, std::size_t piece) {
  const Parsed parsed = parse(stream, piece);
  const Parsed whole = parse(stream, stream.size());
  const std::vector<Request>& requests = parsed.requests;
  require(parsed.malformed == whole.malformed && requests.size() == whole.requests.size(),
          "the pieces make no difference");
  for (std::size_t i = 0; i < requests.size(); ++i) {
    require(std::memcmp(&requests[i], &stream[i * sizeof(Request)], sizeof(Request)) == 0,
            "a request is what was sent");
    const bool opens = requests[i].operation == Operation::kOpen ||
                       requests[i].operation == Operation::kOpenAsController;
    require(opens == (i == 0), "a client opens once, and first");
  }
  return serve(requests) && !parsed.malformed;
}

bool run_client(std::string_view text) {
  DeviceInfo info;
  try {
    info = decode_info(text);
  } catch (const MalformedMessage&) {
    return false;
  }
  const std::string again = encode(info);
  require(encode(decode_info(again)) == again, "a description survives the socket");
  return true;
}

}  // namespace

bool run(ByteView input) {
  Reader reader{input};
  const std::size_t piece = reader.number(1);
  return piece == 0 ? run_client(text_of(reader.take())) : run_server(reader.take(), piece);
}

std::vector<Bytes> seeds() {
  DeviceInfo info;
  info.network.ports.resize(2);
  info.connection.nscc.emplace();

  Bytes session{7};
  for (const Request& request :
       {Request{Operation::kOpen, 0, 0, kVersion},
        Request{Operation::kWrite, 3, layout::kMailboxAddr},
        Request{Operation::kWrite, 7, layout::kDeviceInterruptEnableAddr},
        Request{Operation::kWrite, 2, layout::kDeviceCommandProducerAddr},
        Request{Operation::kWait}, Request{Operation::kRead, 0, layout::kDeviceInterruptStatusAddr},
        Request{Operation::kWrite, 1, layout::kEventDoorbellsAsyncEventAddr}}) {
    const auto* first = reinterpret_cast<const std::uint8_t*>(&request);
    std::copy_n(first, sizeof request, std::back_inserter(session));
  }
  return {bytes_of('\0' + encode(info)), session};
}

}  // namespace mrc::fuzz
