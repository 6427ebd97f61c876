-- A Wireshark dissector for MRC (OCP Multipath Reliable Connection 1.0).
-- Load it with `-X lua_script:mrc.lua`, or copy it to Wireshark's folder of Lua plugins.
-- Fields are mrc.<header>.<field>; docs/guides/analysis.md lists the others.

local mrc = Proto("mrc", "Multipath Reliable Connection")
mrc.prefs.udp_ports = Pref.range("UDP ports", "4791,4971", "Destination ports of MRC", 65535)
mrc.prefs.trimmed_dscps = Pref.range("Trimmed DSCPs", "49,50", "What a switch sets as it trims", 63)
mrc.prefs.usid_block_bytes = Pref.uint("uSID block, in bytes", 4, "4 for F3216, 2 for F1616")

local ROCE_PORT, PSNS, SACK, NACK = 4791, 0x1000000, 0xDC, 0xDD
local SIMULATOR_BLOCK = "\252\187\187\0"
local SIMULATOR_ROLES = { [0] = "unknown", "leaf", "spine", "downlink" }

local OPCODES = {
  [0xC6] = "Write First", [0xC7] = "Write Middle", [0xC8] = "Write Last",
  [0xC9] = "Write Last with Immediate", [0xCA] = "Write Only",
  [0xCB] = "Write Only with Immediate", [0xD1] = "ACK", [0xD8] = "Endpoint request",
  [0xD9] = "Endpoint response", [SACK] = "SACK", [NACK] = "NACK", [0xDE] = "Probe",
}
local CONTROL_BODIES = {
  [0xD1] = { "aeth" }, [0xD8] = { "erth" }, [0xD9] = { "eeth" }, [SACK] = { "seth", "cc" },
  [NACK] = { "neth" }, [0xDE] = { "peth" },
}
local ECN = { [0] = "Not capable", "ECT(1)", "ECT(0)", "Congestion experienced" }
local MARKS = { [0] = "None", "SKIP_ONCE", "ALWAYS_SKIP" }
local OPERATIONS = { [0] = "Port status update", "EV probe" }
local SYNDROMES = {
  [0x1F] = "ACK", [0x61] = "NAK: invalid request", [0x62] = "NAK: remote access error",
  [0x63] = "NAK: remote operational error",
}
local REASONS = {
  [0x01] = "TRIMMED", [0x02] = "TRIMMED_LASTHOP", [0x06] = "NO_BITMAP", [0x07] = "NO_PKT_BUFFER",
  [0x0A] = "NO_RESOURCE", [0x0B] = "PSN_OOR_WINDOW", [0x19] = "UNEXP_EVENT",
}

-- ---- Layouts. A field is { name, offset, bytes, mask }, unsigned unless it has a type. ----

local IPV6 = {
  { "version", 0, 4, 0xF0000000 }, { "dscp", 0, 4, 0x0FC00000 },
  { "ecn", 0, 4, 0x00300000, names = ECN }, { "flow_label", 0, 4, 0x000FFFFF, hex = true },
  { "payload_len", 4, 2 }, { "next_header", 6, 1 }, { "hop_limit", 7, 1 },
  { "src", 8, 16, type = "ipv6" }, { "dst", 24, 16, type = "ipv6" },
}

local HEADERS = {
  eth = { "Ethernet", 14, {
    { "dst", 0, 6, type = "ether" }, { "src", 6, 6, type = "ether" }, { "type", 12, 2, hex = true },
  } },
  outer = { "Outer IPv6", 40, IPV6 },
  srh = { "Segment routing", 8, {
    { "next_header", 0, 1 }, { "ext_len", 1, 1 }, { "routing_type", 2, 1 },
    { "segments_left", 3, 1 }, { "last_entry", 4, 1 }, { "flags", 5, 1 }, { "tag", 6, 2 },
  } },
  ipv6 = { "IPv6", 40, IPV6 },
  ipv4 = { "IPv4", 20, {
    { "version", 0, 1, 0xF0 }, { "ihl", 0, 1, 0x0F }, { "dscp", 1, 1, 0xFC },
    { "ecn", 1, 1, 0x03, names = ECN }, { "total_len", 2, 2 }, { "id", 4, 2 },
    { "flags_frag", 6, 2, hex = true }, { "ttl", 8, 1 }, { "protocol", 9, 1 },
    { "checksum", 10, 2, hex = true }, { "src", 12, 4, type = "ipv4" },
    { "dst", 16, 4, type = "ipv4" },
  } },
  udp = { "UDP", 8, {
    { "sport", 0, 2 }, { "dport", 2, 2 }, { "length", 4, 2 }, { "checksum", 6, 2 },
  } },
  bth = { "Base transport header", 12, {
    { "opcode", 0, 1, names = OPCODES }, { "se", 1, 1, 0x80 }, { "migreq", 1, 1, 0x40 },
    { "pad", 1, 1, 0x30 }, { "tver", 1, 1, 0x0F }, { "pkey", 2, 2, hex = true },
    { "var_res", 4, 1 }, { "dqp", 5, 3 }, { "ar", 8, 1, 0x80 }, { "rtx", 8, 1, 0x20 },
    { "ts", 8, 1, 0x10 }, { "psn", 9, 3 },
  } },
  meth = { "Message header", 4, { { "rqmsn", 0, 2 }, { "msn", 2, 2 } } },
  tseth = { "Timestamp header", 4, {
    { "tx_timestamp", 0, 2 }, { "tsr", 2, 2, 0x8000 }, { "ftype", 2, 2, 0x000F },
  } },
  reth = { "RDMA header", 16, {
    { "va", 0, 8, hex = true }, { "rkey", 8, 4, hex = true }, { "dmalen", 12, 4 },
  } },
  immdt = { "Immediate data", 4, { { "value", 0, 4, hex = true } } },
  aeth = { "Acknowledgement header", 4, {
    { "syndrome", 0, 1, names = SYNDROMES }, { "msn", 1, 3 },
  } },
  seth = { "SACK header", 28, {
    { "m", 0, 2, 0x0060, names = MARKS }, { "pr", 0, 2, 0x0002 },
    { "ack_psn_offset", 2, 2, type = "int32", unsigned_if = "pr" },
    { "entropy", 4, 4, hex = true }, { "spdcid", 8, 2 }, { "dpdcid", 10, 2 },
    { "cack_psn", 13, 3 }, { "cc_type", 16, 1, 0xF0 }, { "cc_fl", 16, 1, 0x0F }, { "mpr", 17, 1 },
    { "sack_offset", 18, 2, type = "int32" }, { "bitmap", 20, 8, hex = true },
  } },
  cc = { "Congestion state", 8, {
    { "tx_timestamp", 0, 2 }, { "ooo_count", 2, 2, 0x7FFF }, { "restore_cwnd", 4, 1, 0x80 },
    { "rcv_cwnd_pen", 4, 1, 0x7F }, { "rcvd_bytes", 5, 3 },
  } },
  neth = { "NACK header", 20, {
    { "reason", 2, 1, names = REASONS }, { "vendor_info", 3, 1 }, { "entropy", 4, 4, hex = true },
    { "spdcid", 8, 2 }, { "dpdcid", 10, 2 }, { "nack_psn", 13, 3 }, { "cc_type", 16, 1, 0xF0 },
    { "cc_fl", 16, 1, 0x0F }, { "tx_timestamp", 18, 2 },
  } },
  peth = { "Probe header", 16, {
    { "vendor_info", 3, 1 }, { "probe_id", 4, 2 }, { "spdcid", 8, 2 }, { "dpdcid", 10, 2 },
    { "tx_timestamp", 12, 2 }, { "tsr", 14, 2, 0x8000 }, { "ftype", 14, 2, 0x000F },
  } },
  erth = { "Endpoint request header", 16, {
    { "op", 0, 2, 0x0003, names = OPERATIONS }, { "vendor_info", 3, 1 },
    { "port_status_mask", 4, 4, hex = true }, { "tx_timestamp", 12, 2 }, { "tsr", 14, 2, 0x8000 },
    { "ftype", 14, 2, 0x000F },
  } },
  eeth = { "Endpoint response header", 36, {
    { "op", 0, 2, 0x000C, names = OPERATIONS }, { "tx_timestamp", 28, 2 },
  } },
}

local fields = {
  kind = ProtoField.string("mrc.kind", "Verdict"),
  ev = ProtoField.uint32("mrc.ev", "Entropy value", base.HEX),
  path = ProtoField.string("mrc.path", "Path ahead"),
  usid = ProtoField.uint16("mrc.usid", "uSID", base.HEX),
  segment = ProtoField.ipv6("mrc.srh.segments", "Segment"),
  segment_path = ProtoField.string("mrc.srh.path", "Path in the segment"),
  base = ProtoField.uint24("mrc.seth.sack_base", "PSN of the bitmap's first bit"),
  received = ProtoField.string("mrc.seth.received", "Received"),
  sacked = ProtoField.uint24("mrc.seth.sacked", "PSN"),
  payload = ProtoField.bytes("mrc.payload", "Payload"),
  payload_len = ProtoField.uint32("mrc.payload_len", "Payload length"),
  payload_offset = ProtoField.uint32("mrc.payload_offset", "Payload's offset in the frame"),
  icrc = ProtoField.uint32("mrc.icrc", "Invariant CRC", base.HEX),
  icrc_status = ProtoField.string("mrc.icrc_status", "iCRC"),
}
for header, layout in pairs(HEADERS) do
  fields[header] = ProtoField.none("mrc." .. header, layout[1])
  for _, field in ipairs(layout[3]) do
    local name = header .. "." .. field[1]
    fields[name] = field.type and ProtoField[field.type]("mrc." .. name, field[1])
      or ProtoField["uint" .. 8 * field[3]]("mrc." .. name, field[1],
        field.hex and base.HEX or base.DEC, field.names, field[4])
  end
end
mrc.fields = fields

local function remark(kind, text, group, severity)
  local name = "mrc.expert." .. kind
  return ProtoExpert.new(name, text, expert.group[group], expert.severity[severity])
end
local remarks = {
  trimmed = remark("trimmed", "A switch trimmed this packet", "SEQUENCE", "NOTE"),
  bad_icrc = remark("bad_icrc", "The iCRC is wrong", "CHECKSUM", "ERROR"),
  bad_opcode = remark("bad_opcode", "MRC has no such opcode", "PROTOCOL", "WARN"),
  malformed = remark("malformed", "The lengths do not fit the opcode", "MALFORMED", "ERROR"),
}
mrc.experts = remarks

-- Shows one header and returns its numbers, or nothing if it does not end by `limit`.
local function show(tree, frame, header, at, limit)
  local size, layout = HEADERS[header][2], HEADERS[header][3]
  if at + size > limit then return nil end
  local values = { tree = tree:add(fields[header], frame(at, size)), at = at, after = at + size }
  for _, field in ipairs(layout) do
    local name, mask = field[1], field[4]
    local range, shown = frame(at + field[2], field[3]), fields[header .. "." .. name]
    if field.type == "int32" then
      values[name] = values[field.unsigned_if] == 1 and range:uint() or range:int()
      values.tree:add(shown, range, values[name])
    else
      values.tree:add(shown, range)
      if field[3] <= 4 and not field.type then values[name] = range:uint() end
      if mask then
        values[name] = math.floor(bit.band(values[name], mask) / bit.band(mask, -mask))
      end
    end
  end
  return values
end

-- ---- The envelope ----

local found = {
  eth = Field.new("eth"), ipv4 = Field.new("ip"), ipv6 = Field.new("ipv6"),
  port = Field.new("udp.dstport"),
}

local function last(extractor) return (select(-1, false, extractor())) or nil end

local function show_path(tree, field, address)
  local block = math.min(mrc.prefs.usid_block_bytes, 14)
  local ours = address:raw():sub(1, block) == SIMULATOR_BLOCK
  local names, ranges = {}, {}
  for at = block, 14, 2 do
    local usid = address(at, 2):uint()
    if usid == 0 then break end
    ranges[#ranges + 1] = address(at, 2)
    names[#ranges] = ours and SIMULATOR_ROLES[bit.rshift(usid, 14)] .. " " .. usid % 2048
      or string.format("%04x", usid)
  end
  if #ranges == 0 then return nil end
  local path = table.concat(names, " > ")
  if ours then path = string.format("plane %d: %s", ranges[1]:bitfield(2, 3), path) end
  local item = tree:add(field, address, path):set_generated()
  for _, range in ipairs(ranges) do item:add(fields.usid, range) end
  return path
end

-- The IPv6 header that wraps the one at `inner`, and whether an SRH lies between them.
local function find_outer(frame, inner)
  for _, header in ipairs({ found.ipv6() }) do
    local after = header.offset + 40
    if after == inner then return header.offset, false end
    if after < inner and frame(header.offset + 6, 1):uint() == 43
      and after + 8 * (frame(after + 1, 1):uint() + 1) == inner then
      return header.offset, true
    end
  end
end

local function show_envelope(root, frame, udp_at)
  local ipv4, ipv6, eth = last(found.ipv4), last(found.ipv6), last(found.eth)
  local is_ipv4 = ipv4 and (not ipv6 or ipv4.offset > ipv6.offset)
  local ip_at = (is_ipv4 and ipv4 or ipv6).offset
  local outer_at, has_srh = find_outer(frame, ip_at)
  local tree = root:add(frame(0, udp_at + 8), "Envelope")
  local packet = {}
  if eth then show(tree, frame, "eth", eth.offset, udp_at) end
  if outer_at then
    packet.outer = show(tree, frame, "outer", outer_at, udp_at)
    packet.path = show_path(root, fields.path, frame(outer_at + 24, 16))
  end
  if has_srh then
    packet.srh = show(tree, frame, "srh", outer_at + 40, udp_at)
    local first = packet.srh.after
    for at = first, math.min(first + 16 * packet.srh.last_entry, ip_at - 16), 16 do
      packet.srh.tree:add(fields.segment, frame(at, 16))
      show_path(root, fields.segment_path, frame(at, 16))
    end
  end
  packet.ip = show(tree, frame, is_ipv4 and "ipv4" or "ipv6", ip_at, udp_at)
  packet.udp = show(tree, frame, "udp", udp_at, udp_at + 8)
  -- A trim NACK's UDP length is that of the packet that it refuses, so IP's must find the end.
  packet.after = ip_at + (packet.ip.total_len or 40 + packet.ip.payload_len)
  local ev = (packet.ip.flow_label or 0) % 0x10000 * 0x10000 + packet.udp.sport
  root:add(fields.ev, frame(udp_at, 2), ev):set_generated()
  return packet
end

-- ---- The invariant CRC ----

local CRC_STEPS = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xEDB88320, -bit.band(crc, 1))) end
  CRC_STEPS[byte] = crc
end

-- The bits that switches may change count as ones. They are listed by offset in the IP header.
local VARIANT_IPV4 = { [1] = 0xFF, [8] = 0xFF, [10] = 0xFF, [11] = 0xFF }
local VARIANT_IPV6 = { [0] = 0x0F, 0xFF, 0xFF, 0xFF, [7] = 0xFF }

local function icrc_of(frame, packet)
  local variant = packet.ip.total_len and VARIANT_IPV4 or VARIANT_IPV6
  local udp = packet.udp.at - packet.ip.at
  local in_transport = { [udp + 6] = 0xFF, [udp + 7] = 0xFF, [udp + 12] = 0xFF }
  local bytes = frame:raw(packet.ip.at, packet.after - 4 - packet.ip.at)
  local crc = 0xDEBB20E3 -- As eight leading bytes of ones leave it.
  for at = 0, #bytes - 1 do
    local byte = bit.bor(bytes:byte(at + 1), variant[at] or in_transport[at] or 0)
    crc = bit.bxor(bit.rshift(crc, 8), CRC_STEPS[bit.band(bit.bxor(crc, byte), 0xFF)])
  end
  return bit.bnot(crc) % 0x100000000
end

-- ---- The transport ----

local function is_write(opcode) return opcode >= 0xC6 and opcode <= 0xCB end

local function body_of(bth)
  if not is_write(bth.opcode) then return CONTROL_BODIES[bth.opcode] or {} end
  local body = bth.ts == 1 and { "meth", "tseth", "reth" } or { "meth", "reth" }
  if bth.opcode == 0xC9 or bth.opcode == 0xCB then body[#body + 1] = "immdt" end
  return body
end

-- Lists the PSNs that a SACK's bitmap holds, and returns them as runs.
local function show_bitmap(frame, seth)
  local bitmap, first = frame(seth.at + 20, 8), (seth.cack_psn + seth.sack_offset) % PSNS
  local psns, runs, run_start = {}, {}, nil
  for index = 0, 64 do
    local psn = (first + index) % PSNS
    if index < 64 and bitmap:bitfield(63 - index, 1) == 1 then
      psns[#psns + 1], run_start = psn, run_start or psn
    elseif run_start then
      runs[#runs + 1] = run_start == psns[#psns] and run_start or run_start .. "-" .. psns[#psns]
      run_start = nil
    end
  end
  local text = #runs == 0 and "none" or table.concat(runs, " ")
  seth.tree:add(fields.base, frame(seth.at + 18, 2), first):set_generated()
  local item = seth.tree:add(fields.received, bitmap, text):set_generated()
  for _, psn in ipairs(psns) do item:add(fields.sacked, bitmap, psn):set_generated() end
  return text
end

-- Shows the headers from the BTH on. Returns where they end, unless one is cut off.
local function show_headers(root, frame, packet, limit)
  packet.bth = show(root, frame, "bth", packet.udp.after, limit)
  if not packet.bth then return nil end
  local at = packet.bth.after
  for _, header in ipairs(body_of(packet.bth)) do
    packet[header] = show(root, frame, header, at, limit)
    if not packet[header] then return nil end
    at = packet[header].after
  end
  if packet.seth then packet.sacked = show_bitmap(frame, packet.seth) end
  return at
end

local function show_payload(root, frame, packet, at)
  local size = packet.after - 4 - packet.bth.pad - at
  if size < 0 then return false end
  packet.payload_len = size
  root:add(fields.payload_offset, at):set_generated()
  root:add(fields.payload_len, size):set_generated()
  local captured = math.min(size, frame:len() - at)
  if captured > 0 then root:add(fields.payload, frame(at, captured)) end
  return true
end

local function listed(preference)
  local members = {}
  for low, high in tostring(preference):gmatch("(%d+)%-?(%d*)") do
    for member = tonumber(low), tonumber(high) or tonumber(low) do members[member] = true end
  end
  return members
end

local ports, trimmed_dscps = {}, {}

-- Shows all that follows UDP, and returns what a receiver would make of the frame and its iCRC.
local function judge(root, frame, packet)
  if trimmed_dscps[(packet.outer or packet.ip).dscp] then
    local outer_end = packet.outer and packet.outer.after + packet.outer.payload_len or math.huge
    show_headers(root, frame, packet, math.min(frame:len(), packet.after, outer_end))
    return "trimmed", "absent"
  end
  local at = show_headers(root, frame, packet, math.min(frame:len(), packet.after - 4))
  local opcode = packet.bth and packet.bth.opcode
  local fits = at and (is_write(opcode) and show_payload(root, frame, packet, at)
    or at == packet.after - 4 or not OPCODES[opcode])
  local outer_differs = packet.outer and packet.outer.after + packet.outer.payload_len ~= packet.after
  if outer_differs or packet.after > frame:reported_len() or packet.after < packet.udp.after + 16 then
    return "malformed", "absent"
  end
  if packet.after > frame:len() then return "cut_by_capture", "absent" end

  local stored, expected = frame(packet.after - 4, 4), icrc_of(frame, packet)
  local item = root:add_le(fields.icrc, stored)
  if stored:le_uint() ~= expected then
    item:append_text(string.format(" (should be 0x%08x)", expected))
    return "bad_icrc", "bad"
  end
  if not OPCODES[opcode] then return "bad_opcode", "good" end
  if not fits or (opcode ~= NACK and packet.udp.at + packet.udp.length ~= packet.after) then
    return "malformed", "good"
  end
  return packet.srh and packet.srh.segments_left > 0 and "in_transit" or "ok", "good"
end

local function summary(packet, kind)
  local bth, seth, words = packet.bth, packet.seth, {}
  local function say(wanted, ...) if wanted then words[#words + 1] = string.format(...) end end
  say(kind ~= "ok", "[%s]", (kind:gsub("_", " ")))
  if not bth then return words[1] end
  say(true, "%s", packet.aeth and SYNDROMES[packet.aeth.syndrome] or OPCODES[bth.opcode]
    or string.format("Opcode 0x%02x", bth.opcode))
  say(true, "QP=%d", bth.dqp)
  say(not seth and not packet.peth, "PSN=%d", bth.psn)
  say(packet.payload_len, "Len=%d", packet.payload_len)
  say(bth.rtx == 1, is_write(bth.opcode) and "resend" or "of a resend")
  say(packet.ip.ecn == 3 or (packet.outer and packet.outer.ecn == 3), "CE")
  if packet.sacked then
    say(seth.pr == 1, "answers probe %d", seth.ack_psn_offset)
    say(true, "CACK=%d received %s", seth.cack_psn, packet.sacked)
    say(seth.m ~= 0, "%s", MARKS[seth.m] or "reserved mark")
  end
  if packet.neth then say(true, "%s", REASONS[packet.neth.reason] or "reserved reason") end
  if packet.peth then say(true, "Id=%d", packet.peth.probe_id) end
  say(packet.path, "via %s", packet.path)
  return table.concat(words, " ")
end

local udp_table = DissectorTable.get("udp.port")
local roce = udp_table:get_dissector(ROCE_PORT)

local function dissect(pinfo, tree)
  local port = last(found.port)
  local frame, udp_at = port.source, port.offset - 2
  if udp_at + 8 > frame:len() then return end
  local root = tree:add(mrc, frame(udp_at, frame:len() - udp_at))
  local packet = show_envelope(root, frame, udp_at)
  local kind, icrc_status = judge(root, frame, packet)
  root:add(fields.icrc_status, icrc_status):set_generated()
  root:add(fields.kind, kind):set_generated()
  pinfo.private.mrc = kind

  local opcode = packet.bth and packet.bth.opcode
  if port.value == ROCE_PORT and opcode and bit.rshift(opcode, 5) ~= 6 then return "RoCE" end
  if remarks[kind] then root:add_proto_expert_info(remarks[kind]) end
  pinfo.cols.protocol = "MRC"
  pinfo.cols.info = summary(packet, kind)
end

function mrc.dissector(payload, pinfo, tree)
  if pinfo.match_uint ~= pinfo.dst_port then return 0 end
  if dissect(pinfo, tree) == "RoCE" then roce:call(payload, pinfo, tree) end
  return payload:len()
end

-- MRC's source port is entropy. Where it is another protocol's port too, UDP may pick that one.
local strays = Proto("mrc_strays", "MRC packets that UDP gave to another protocol")
function strays.dissector(_, pinfo, tree)
  local port = last(found.port)
  if port and ports[port.value] and not pinfo.private.mrc then dissect(pinfo, tree) end
end
register_postdissector(strays)

local function apply_preferences()
  for port in pairs(ports) do udp_table:remove(port, mrc) end
  ports, trimmed_dscps = listed(mrc.prefs.udp_ports), listed(mrc.prefs.trimmed_dscps)
  udp_table:add(ROCE_PORT, roce)
  for port in pairs(ports) do udp_table:add(port, mrc) end
end
mrc.prefs_changed = apply_preferences
apply_preferences()
